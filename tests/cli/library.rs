//! The public Rust items, used as another program would use them.

use std::time::Duration;

use torchferry::{Destination, Error, Ferry, Options, Plan, Reason, Request};

use crate::support::*;

/// Every request goes to a proxy on loopback.
fn ferry_through(proxy: &str) -> Ferry {
    let mirrors = "[[mirror]]\nname = 'a'\npypi = 'https://me:hunter2@mirror.test/simple'";
    Ferry::new(mirrors.parse().unwrap())
        .with_proxy(proxy)
        .unwrap()
}

fn options_for(requirement: &str) -> Options {
    let mut options = Options::default();
    options.requirements = vec![requirement.to_owned()];
    options.python = Some("3.11".into());
    options.platform = Some("linux".into());
    options
}

/// A request that needs no mirror.
fn local_wheel(sandbox: &Sandbox) -> Options {
    let package = wheel("app-1");
    sandbox.write(&package.filename, package.bytes());
    options_for(sandbox.path(&package.filename).to_str().unwrap())
}

async fn fetch(options: &Options, destination: &Destination) -> Result<Plan, Error> {
    let ferry = ferry_through(&Server::closed_port()).offline(true);
    let fetch = ferry.prepare(&Request::new(options)?, destination).await?;
    Ok(fetch.run().await?.0)
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_go_through_the_proxy_and_are_given_up_after_the_timeout() {
    let proxy = Proxy::start(|_| Route::Hang);
    let ferry = ferry_through(&proxy.address).with_timeout(Duration::from_secs(1));
    let request = Request::new(&options_for("app")).unwrap();
    // With the default of 15 s, this would run out first.
    let outcome = tokio::time::timeout(Duration::from_secs(14), ferry.resolve(&request)).await;
    let error = outcome.unwrap().unwrap_err();
    assert!(
        error.to_string().contains("`with_proxy` sets the proxy"),
        "{error}"
    );
    assert!(proxy.hosts().contains(&"mirror.test".to_owned()));
    assert!(ferry.with_proxy("ftp://proxy").is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn each_failure_that_a_program_can_mend_has_its_reason() {
    let sandbox = Sandbox::with_mirrors("");
    let good = local_wheel(&sandbox);
    let bundle = Destination::new(sandbox.path("bundle"));
    fetch(&good, &bundle).await.unwrap();
    let reason = async |change: fn(&mut Options, &mut Destination)| {
        let (mut options, mut destination) = (good.clone(), bundle.clone());
        change(&mut options, &mut destination);
        fetch(&options, &destination).await.unwrap_err().reason()
    };

    assert_eq!(
        reason(|options, _| options.python = None).await,
        Some(Reason::NeedsPython)
    );
    let torch = reason(|options, _| options.torch = Some("2.5".into())).await;
    assert_eq!(torch, Some(Reason::NeedsVariant));
    let python = reason(|options, _| options.python = Some("3.12".into())).await;
    assert_eq!(python, Some(Reason::OtherTarget));
    let card = reason(|options, _| options.gpus = vec!["2.0".into()]).await;
    assert_eq!(card, Some(Reason::CannotRun));
    let locked = reason(|options, destination| {
        options.pre = true;
        destination.locked = true;
    });
    assert_eq!(locked.await, Some(Reason::LockMismatch));
    sandbox.write("bundle/taken/README.txt", "mine");
    let taken = reason(|_, destination| destination.folder.push("taken")).await;
    assert_eq!(taken, Some(Reason::ForeignFile));
    sandbox.write("bundle/torchferry.lock", "version = 99");
    assert_eq!(reason(|_, _| {}).await, Some(Reason::NewerLock));
    assert_eq!(
        reason(|options, _| options.cuda = Some("soon".into())).await,
        None
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn debug_text_holds_no_secret() {
    let sandbox = Sandbox::with_mirrors("");
    let mut options = local_wheel(&sandbox);
    sandbox.write(
        "needs.txt",
        "-i https://me:hunter2@example.org/t/hunter3/simple",
    );
    options.requirement_files = vec![sandbox.path("needs.txt")];
    let request = Request::new(&options).unwrap();
    let ferry = ferry_through("http://me:hunter2@127.0.0.1:1").offline(true);
    let fetch = ferry
        .prepare(&request, &Destination::new(sandbox.path("out")))
        .await
        .unwrap();
    options.indexes = vec!["https://me:hunter2@example.org/simple".into()];
    (options.requirements).push("git+https://me:hunter2@example.org/lib".into());
    let text = format!("{ferry:?} {request:?} {fetch:?} {options:?}");
    assert!(
        text.contains("mirror.test") && text.contains("app-1"),
        "{text}"
    );
    assert!(!text.contains("hunter"), "{text}");
}

#[test]
fn advice_is_what_the_command_prints() {
    let mut options = Options::default();
    options.gpus = vec!["GTX 1060".into()];
    options.platform = Some("windows".into());
    let advice = torchferry::advise(&options).unwrap();
    let printed = Sandbox::with_mirrors("")
        .ok("advise --gpu 'GTX 1060' --platform windows --json")
        .json();
    assert_eq!(printed["choices"][0]["torch"], advice.builds()[0].torch);
    assert_eq!(printed["choices"][0]["variant"], advice.builds()[0].cuda);
    assert_eq!(printed["notes"], serde_json::json!(advice.notes()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_can_run_as_a_task() {
    let sandbox = Sandbox::with_mirrors("");
    let options = local_wheel(&sandbox);
    let lock = sandbox.path("a.lock");
    let bundle = Destination::new(sandbox.path("bundle"));
    let job = tokio::spawn(async move {
        let ferry = ferry_through(&Server::closed_port()).offline(true);
        let request = Request::new(&options)?;
        let resolved = ferry.resolve(&request).await?;
        let locked = ferry.write_lock(&request, lock).await?;
        Ok::<_, Error>([resolved, locked, fetch(&options, &bundle).await?])
    });
    for plan in job.await.unwrap().unwrap() {
        assert_eq!(plan.files()[0].name(), "app");
    }
    assert_eq!(
        sandbox.read("a.lock"),
        sandbox.read("bundle/torchferry.lock")
    );
}
