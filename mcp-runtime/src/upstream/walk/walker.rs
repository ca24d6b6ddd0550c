//! Sends the requests of a walk, one page at a time.

use super::{
    locator::Locator,
    position::State,
    reading::{NoPage, Reading},
    scheme::Scheme,
};
use crate::{
    handler::context::CallContext,
    upstream::{Request, Response, UpstreamError, large},
};

pub(crate) struct Walker<'a> {
    pub(super) request: &'a Request,
    pub(super) call: Option<&'a CallContext>,
    pub(super) locator: Locator<'a>,
}

/// Why a call of a walk has no page.
pub(crate) enum Halt {
    Failed(UpstreamError),
    NoPage(Box<Response>, NoPage),
}

impl From<UpstreamError> for Halt {
    fn from(error: UpstreamError) -> Self {
        Self::Failed(error)
    }
}

/// A request, and the page that it gave.
pub(super) struct Read {
    pub state: State,
    pub response: Response,
    pub reading: Reading,
}

impl<'a> Walker<'a> {
    pub fn new(
        request: &'a Request,
        scheme: &'a Scheme,
        call: Option<&'a CallContext>,
    ) -> Result<Self, UpstreamError> {
        Ok(Self {
            request,
            call,
            locator: Locator::new(scheme, request)?,
        })
    }

    pub(super) async fn read(&self, state: State, is_list: bool) -> Result<Read, Halt> {
        let url = self.locator.url(&state);
        let response = self.request.send_to(url, self.call).await?;
        let scheme = self.locator.scheme;
        let bytes = response.bytes().len();
        let (reading, response) = if large::is_large(bytes) {
            let scheme = scheme.clone();
            let read = move || (Reading::of(&response, &scheme, is_list), response);
            large::read(bytes, read).await
        } else {
            (Reading::of(&response, scheme, is_list), response)
        };
        match reading {
            Ok(mut reading) => {
                reading.list.truncate(state.cut);
                Ok(Read {
                    state,
                    response,
                    reading,
                })
            }
            Err(kind) => Err(Halt::NoPage(Box::new(response), kind)),
        }
    }
}
