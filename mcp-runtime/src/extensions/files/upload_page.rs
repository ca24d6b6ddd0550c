//! Gets a file from a remote caller's user, by sending them to a page.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{
    address::UPLOAD,
    argument::PAGE_PREFIX,
    blob::NotKept,
    records::{self, StoredFile, StoredOwner, UploadRecord},
    state::{Files, lifetime},
};
use crate::{
    handler::{
        context::{Answer, CallContext, Capability},
        file::name,
        result::{ToolError, ToolResult},
    },
    store::{ENTRY_BYTES, Quota, Unavailable, random_id},
};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The record has a caller's id and a few names.
const RECORD_BYTES: usize = ENTRY_BYTES + 1024;

/// A file's place in a list of several, from 1.
#[derive(Clone, Copy)]
pub(super) struct Item {
    pub number: usize,
    pub count: usize,
}

/// One argument's need for a file.
pub(super) struct PageRequest<'a> {
    pub files: &'a Files,
    pub context: &'a CallContext,
    pub argument: &'a str,
    pub item: Option<Item>,
    /// How many files this run of the handler has asked for before.
    pub ordinal: usize,
    /// When to stop waiting for the user.
    pub deadline: Instant,
}

impl PageRequest<'_> {
    /// `location` names an earlier page, or else is whatever the model knows of the file.
    pub async fn file(&self, location: &str) -> ToolResult<StoredFile> {
        let link_start = self.link("")?;
        let id = location.strip_prefix(PAGE_PREFIX);
        let id = id.or_else(|| location.strip_prefix(&link_start));
        // A link may come back with the file's name after it.
        let id = id.and_then(|id| id.split('&').next());
        if let Some(id) = id.map(str::trim).filter(|id| !id.is_empty()) {
            return self.arrived(id).await?.ok_or_else(|| self.not_yet(id));
        }
        let expected_name = name::plain(location).filter(|_| id.is_none());
        if !self.context.client().supports(Capability::Url) {
            return Err(self.not_yet(&self.open_page(expected_name).await?));
        }
        // The handler runs again with the answer, so the question's key carries the page's id.
        let key_start = format!("upload-{}-", self.ordinal);
        let answers = self.context.answers_used();
        let id = match answers.keys().find_map(|key| key.strip_prefix(&key_start)) {
            Some(id) => id.to_owned(),
            None => self.open_page(expected_name).await?,
        };
        let tool = self.context.name();
        let which = self.which_or("the file");
        let message = format!("Upload {which} for `{}` of {tool}.", self.argument);
        let message = self.with_notice(message);
        let key = key_start + &id;
        match (self.context.elicit_url(&key, message, self.link(&id)?)).await? {
            Answer::Accept(()) => self.wait_for(&id).await,
            Answer::Decline | Answer::Cancel => Err(ToolError::new(format!(
                "{tool} did not run, because the user chose not to upload a file."
            ))),
        }
    }

    async fn open_page(&self, expected_name: Option<String>) -> ToolResult<String> {
        let lifetime = lifetime(self.context);
        let record = UploadRecord {
            tool: self.context.name().to_owned(),
            argument: self.argument.to_owned(),
            owner: self.owner(),
            request_ref: records::request_ref(self.context),
            expected_name,
            seconds: lifetime.as_secs(),
            file: None,
        };
        let store = &self.files.store;
        let stored = async {
            let charge = Quota::records(store).open(self.context.caller(), lifetime);
            charge.grow_with_wide_margin_to(RECORD_BYTES).await?;
            let id = random_id()?;
            records::write(store, &id, None, &record, lifetime).await?;
            Ok::<_, NotKept>(id)
        };
        stored.await.map_err(|why| why.to_string().into())
    }

    /// To accept the question says only that the user has gone to the page.
    async fn wait_for(&self, id: &str) -> ToolResult<StoredFile> {
        loop {
            let file = self.arrived(id).await?;
            // A write is not dropped when its client gives up, and must not begin after that.
            if self.context.is_cancelled() {
                return Err("The call was cancelled before its file came.".into());
            }
            match file {
                Some(file) => return Ok(file),
                None if Instant::now() >= self.deadline => return Err(self.not_yet(id)),
                None => sleep(POLL_INTERVAL).await,
            }
        }
    }

    /// To anyone but its owner, a page does not exist.
    async fn arrived(&self, id: &str) -> ToolResult<Option<StoredFile>> {
        let found = records::read::<UploadRecord>(&self.files.store, id).await;
        let down = |Unavailable| ToolError::new("The server's store is down. Try again later.");
        match found.map_err(down)? {
            Some((record, _)) if record.owner == self.owner() => Ok(record.file),
            _ => Err(ToolError::invalid_argument(
                self.argument,
                "there is no such upload: it is mistyped, or has expired. \
                 Send \"upload:\" to have the user choose the file again",
            )),
        }
    }

    fn not_yet(&self, id: &str) -> ToolError {
        let link = match self.link(id) {
            Ok(link) => link,
            Err(error) => return error,
        };
        let which = self.which_or("this file");
        let problem = self.with_notice(format!(
            "the server does not have {which} yet, and reads no path, so the call did not run. \
             Ask the user to upload it at {link} (or do it yourself with \
             `curl -T FILE 'LINK&name=NAME'`, with NAME percent-encoded)."
        ));
        let place = match self.item {
            Some(item) => format!("item {} of the list, and keep the others", item.number),
            None => "the file".to_owned(),
        };
        let advice = format!(
            "{problem} When it is uploaded, call again with \"{PAGE_PREFIX}{id}\" as {place}"
        );
        ToolError::invalid_argument(self.argument, advice)
    }

    fn which_or(&self, only_one: &str) -> String {
        match self.item {
            Some(Item { number, count }) => format!("file {number} of {count}"),
            None => only_one.to_owned(),
        }
    }

    fn link(&self, id: &str) -> ToolResult<String> {
        self.files.link(self.context, UPLOAD, id).map_err(|why| {
            let advice = format!(
                "no path is read for a remote caller, and there is no upload page, because {why}. \
                 Send a small file as a URL like data:text/csv;name=a.csv;base64,..."
            );
            ToolError::invalid_argument(self.argument, advice)
        })
    }

    fn with_notice(&self, text: String) -> String {
        match self.files.link_notice() {
            Some(notice) => format!("{text} {notice}"),
            None => text,
        }
    }

    fn owner(&self) -> Option<StoredOwner> {
        self.context.caller().map(StoredOwner::of)
    }
}
