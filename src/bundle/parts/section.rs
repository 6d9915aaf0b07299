//! A part's share of README.txt.

/// A paragraph in both languages, and the commands that follow it.
pub struct Section {
    pub english: String,
    pub chinese: String,
    commands: Vec<String>,
}

impl Section {
    pub fn new(english: impl Into<String>, chinese: impl Into<String>) -> Self {
        Self {
            english: english.into(),
            chinese: chinese.into(),
            commands: Vec::new(),
        }
    }

    pub fn command(mut self, command: impl Into<String>) -> Self {
        self.commands.push(command.into());
        self
    }

    pub fn with_commands(&self, paragraph: &str) -> String {
        let mut text = format!("{paragraph}\n");
        if !self.commands.is_empty() {
            text += "\n";
        }
        for command in &self.commands {
            text += &format!("    {command}\n");
        }
        text
    }
}
