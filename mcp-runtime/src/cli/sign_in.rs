//! `--sign-in`: getting a token for `--url` through a browser, and keeping it until it expires.

use std::{
    env, fs,
    io::{self, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use clap::{Arg, ArgAction, ArgMatches, Command};
use reqwest::{Url, header};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::target;
use crate::{
    auth::code_flow::{CodeFlow, Granted},
    client::Remote,
    clock::since_1970,
    commands::{self, CommandError, terminal},
    config::{Reader, Source},
    mask::Masker,
    store::state_folder,
    wire::Method,
};

const VERSION: u32 = 1;
const PROBE_TIMEOUT: Duration = Duration::from_secs(30);

/// The file of one URL's token.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kept {
    version: u32,
    url: String,
    access_token: String,
    /// In seconds since 1970.
    expires_at: Option<u64>,
}

pub(super) fn with_options(command: Command) -> Command {
    let options = [
        Arg::new("sign-in")
            .long("sign-in")
            .action(ArgAction::SetTrue)
            .requires("url")
            .conflicts_with("command")
            .help(
                "Sign in through a browser first; later commands use that token until it expires",
            ),
        Arg::new("scope")
            .long("scope")
            .value_name("SCOPE")
            .action(ArgAction::Append)
            .requires("sign-in")
            .help("Ask for this scope too"),
        Arg::new("client-id")
            .long("client-id")
            .value_name("ID")
            .requires("sign-in")
            .help("A public client that the issuer knows, if it registers none by itself"),
    ];
    command.args(options.map(|option| option.help_heading("Sign-in")))
}

/// The token of a new sign-in, or else of an earlier one if no other credentials are given.
pub(super) async fn token(matches: &ArgMatches) -> Result<Option<String>, CommandError> {
    let Some(url) = matches.get_one::<String>("url") else {
        return Ok(None);
    };
    let remote = Remote::new(url, &target::headers(matches)?)?;
    let has_credentials = remote.headers.contains_key(header::AUTHORIZATION);
    match (matches.get_flag("sign-in"), has_credentials) {
        (false, true) => return Ok(None),
        (false, false) => return Ok(load(&remote.url)),
        (true, true) => {
            let advice = "--sign-in gets a token of its own; unset MCP_TARGET_TOKEN, and give no \
                          Authorization header";
            return Err(advice.into());
        }
        (true, false) => {}
    }
    let challenge = challenge(&remote).await?;
    let flow = CodeFlow {
        url: remote.url.as_str(),
        challenge: &challenge,
        scopes: commands::scopes(matches),
        client_id: matches.get_one::<String>("client-id").map(String::as_str),
    };
    let granted = flow.run(visit).await;
    let granted = granted.map_err(|why| format!("cannot sign in: {why}"))?;
    match keep(&remote.url, &granted) {
        Ok(path) => terminal::remark(format_args!(
            "Signed in. The token is kept in {}",
            path.display()
        )),
        Err(error) => terminal::remark(format_args!(
            "Signed in, for this command alone. The token cannot be kept: {error}"
        )),
    }
    Ok(Some(granted.access_token))
}

/// What the server says to a request without a token.
async fn challenge(remote: &Remote) -> Result<String, String> {
    let ping = json!({"jsonrpc": "2.0", "id": 0, "method": Method::Ping.name()});
    let request = remote.http.post(remote.url.clone()).json(&ping);
    let request = request
        .header(header::ACCEPT, "application/json, text/event-stream")
        .headers(remote.headers.clone());
    let response = request.timeout(PROBE_TIMEOUT).send().await;
    let response =
        response.map_err(|error| format!("cannot reach the server: {}", error.without_url()))?;
    let challenges = response.headers().get_all(header::WWW_AUTHENTICATE).iter();
    let challenges: Vec<_> = challenges.filter_map(|value| value.to_str().ok()).collect();
    Ok(challenges.join(", "))
}

/// The URL is shown too, since there may be no browser to open.
fn visit(page: &Url) {
    terminal::remark(format_args!("To sign in, open {page}"));
    let opener: &[&str] = match env::consts::OS {
        "macos" => &["open"],
        "windows" => &["rundll32", "url.dll,FileProtocolHandler"],
        _ => &["xdg-open"],
    };
    let mut browser = match env::var_os("BROWSER").filter(|program| !program.is_empty()) {
        Some(program) => std::process::Command::new(program),
        None => {
            let mut browser = std::process::Command::new(opener[0]);
            browser.args(&opener[1..]);
            browser
        }
    };
    browser.arg(page.as_str()).stdin(Stdio::null());
    browser.stdout(Stdio::null()).stderr(Stdio::null());
    let _ = tokio::process::Command::from(browser).spawn();
}

fn file_of(url: &Url) -> Option<PathBuf> {
    let mut environment = Reader::new(Source::environment_only(), Masker::default());
    let name = URL_SAFE_NO_PAD.encode(Sha256::digest(url.as_str()));
    let folder = state_folder(&mut environment)?.join("tokens");
    Some(folder.join(format!("{name}.json")))
}

/// A file that cannot be read only means that the person has to sign in again.
fn load(url: &Url) -> Option<String> {
    let kept: Kept = serde_json::from_slice(&fs::read(file_of(url)?).ok()?).ok()?;
    let is_current = kept.expires_at.is_none_or(|expiry| now() < expiry);
    (kept.version == VERSION && is_current).then_some(kept.access_token)
}

fn keep(url: &Url, granted: &Granted) -> io::Result<PathBuf> {
    let path = file_of(url).ok_or_else(|| io::Error::other("there is no home folder"))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let kept = Kept {
        version: VERSION,
        url: url.to_string(),
        access_token: granted.access_token.clone(),
        expires_at: (granted.lifetime).map(|lifetime| now().saturating_add(lifetime.as_secs())),
    };
    // A temporary file is made for its owner alone, and takes the old one's place in one step.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(&kept)?)?;
    file.persist(&path)?;
    Ok(path)
}

fn now() -> u64 {
    since_1970().as_secs()
}
