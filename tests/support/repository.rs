//! Projects in a sandbox, as folders and as git repositories.

use url::Url;

use super::process::Finish;
use super::sandbox::Sandbox;
use super::server::Server;

impl Sandbox {
    /// Writes a pyproject.toml. `stem` is `name-version`, and `more` follows `[project]`'s lines.
    pub fn project(&self, folder: &str, stem: &str, needs: &[&str], more: &str) -> &Self {
        let (name, version) = stem.split_once('-').unwrap();
        let table = format!(
            "[project]\nname = '{name}'\nversion = '{version}'\ndependencies = {needs:?}\n{more}\n"
        );
        self.write(&format!("{folder}/pyproject.toml"), table);
        self
    }

    #[track_caller]
    pub fn git(&self, folder: &str, line: &str) -> String {
        let mut command = self.program("git");
        for setting in [
            "user.name=test",
            "user.email=test@example.invalid",
            "init.defaultBranch=main",
            "protocol.file.allow=always",
        ] {
            command.args(["-c", setting]);
        }
        command
            .args(["-C", folder])
            .args(shlex::split(line).unwrap());
        command.finish().exits(0).stdout.trim().to_owned()
    }

    /// Commits everything in a folder, which becomes a repository. Returns the commit.
    pub fn commit(&self, folder: &str) -> String {
        for line in ["init", "add --all", "commit --allow-empty -m change"] {
            self.git(folder, line);
        }
        self.git(folder, "rev-parse HEAD")
    }

    /// A PATH whose `git` first runs a line of shell.
    #[cfg(unix)]
    pub fn path_with_git_after(&self, line: &str) -> String {
        let path = std::env::var("PATH").unwrap();
        self.write(
            "bin/git",
            format!("#!/bin/sh\n{line}\nPATH='{path}' exec git \"$@\"\n"),
        );
        // Another test's fork may hold a new file open, and then it cannot be run. A child's copy is safe.
        let copy = "cp bin/git bin/copy && chmod +x bin/copy && mv bin/copy bin/git";
        self.program("sh").args(["-c", copy]).finish().exits(0);
        format!("{}:{path}", self.path("bin").display())
    }

    pub fn file_url(&self, folder: &str) -> Url {
        Url::from_file_path(self.path(folder)).unwrap()
    }

    /// Copies a repository to a server, from which git can fetch it as plain files.
    pub fn publish(&self, folder: &str, server: &Server, path: &str) {
        self.git(folder, "update-server-info");
        let inside = format!("{folder}/.git");
        for file in self.tree(&inside).keys() {
            let content = std::fs::read(self.path(&inside).join(file)).unwrap();
            server.put(&format!("{path}/{file}"), content.clone());
            server.put(&format!("{path}/{file}?service=git-upload-pack"), content);
        }
    }

    /// The paths in a bundle's snapshot of a project, separated by spaces.
    pub fn snapshot(&self, path: &str) -> String {
        let file = std::fs::File::open(self.path(path)).unwrap();
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(file));
        let mut names = Vec::new();
        for entry in archive.entries().unwrap() {
            let name = entry
                .unwrap()
                .path()
                .unwrap()
                .to_string_lossy()
                .into_owned();
            names.push(name.split_once('/').unwrap().1.to_owned());
        }
        names.join(" ")
    }
}
