//! A call of an imported tool: from its arguments to a request, and from the reply to a result.
//!
//! JSON is read in place and copied as text, so numbers keep their digits in both directions.

mod body;
mod endpoint;
mod file;
mod page;
mod reply;
mod request;
mod select;
mod style;

use std::sync::Arc;

pub(super) use self::endpoint::Endpoint;
use self::{file::Attachments, reply::ReplyReader, request::MAX_LEVELS, select::Selection};
use super::{
    chosen::Chosen,
    credentials::Connection,
    description::{Place, is_json},
    paging::Paging,
    plan::{Api, Plan},
};
use crate::{
    handler::{
        result::{ToolError, ToolResult},
        tool::{Handler, HandlerFuture, Invocation},
    },
    json::Document,
    schema::Problem,
    upstream::{
        Request, Upstream, large,
        walk::{Halt, NoPage, Walker, kind_of_reply, words},
    },
};

impl Endpoint {
    pub fn new(
        api: Arc<Api>,
        chosen: &Chosen,
        plan: Plan<'_>,
        connection: Arc<Connection>,
    ) -> Result<Self, String> {
        Upstream::check_path(chosen.route.template())?;
        let inputs = plan.arguments.inputs.into_iter();
        let default_headers = request::default_headers(&api.files, &plan.operation.parameters);
        let mut parameters = plan.operation.parameters.iter();
        let takes_size =
            parameters.any(|parameter| words::is_among(&parameter.name, words::SIZE_PARAMETERS));
        let may_take_token = (plan.operation.parameters.iter())
            .any(|parameter| parameter.place == Place::Query && !parameter.is_required);
        let accept = plan.operation.success.accept();
        let replies = ReplyReader {
            expects_json: plan.listing.is_some() || accept.as_deref().is_some_and(is_json),
            is_read_only: chosen.effect.is_read_only(),
            is_passed_on: chosen.paging.as_ref().is_some_and(Paging::is_none),
        };
        Ok(Self {
            api,
            connection,
            route: chosen.route.clone(),
            effect: chosen.effect.clone(),
            destinations: inputs
                .filter_map(|it| Some((it.name, it.destination?)))
                .collect(),
            accept,
            body: plan.operation.body.map(|it| it.format),
            file_fields: plan.arguments.file_fields,
            is_update: plan.is_update,
            default_headers,
            listing: plan.listing,
            replies,
            takes_size,
            may_take_token,
            has_limit: plan.extras.limit,
            select: plan.arguments.select,
        })
    }

    pub fn handler(self) -> Handler {
        let endpoint = Arc::new(self);
        Arc::new(move |arguments, invocation| Arc::clone(&endpoint).prepare(arguments, invocation))
    }

    fn prepare(
        self: Arc<Self>,
        arguments: &str,
        invocation: &Invocation,
    ) -> Result<HandlerFuture, Problem> {
        let arguments = Document::parse(arguments, MAX_LEVELS);
        let arguments =
            arguments.map_err(|_| Problem::new("arguments", "must be a JSON object"))?;
        let (arguments, context) = (arguments.root(), invocation.context());
        let mut attachments = Attachments::default();
        let request = self.request(self.client(), arguments, &mut attachments)?;
        let with_files = (attachments.are_missing()).then(|| arguments.text().to_owned());
        let limit = arguments.get("limit").filter(|_| self.has_limit);
        let limit = limit.and_then(|limit| limit.text().parse().ok());
        let limit = limit.unwrap_or(context.item_cap());
        let position = match self.listing {
            Some(_) => invocation.position()?,
            None => None,
        };
        let selection = self
            .select
            .as_ref()
            .and_then(|name| Some((name, arguments.get(name)?)));
        let selection = selection.map(|(name, paths)| Selection::new(name, paths));
        let selection = selection.transpose()?.unwrap_or_default();
        Ok(Box::pin(async move {
            let request = match with_files {
                Some(arguments) => Box::pin(self.with_files(&arguments, attachments)).await?,
                None => request,
            };
            let Some(listing) = &self.listing else {
                let response = request.send(&context).await?;
                let bytes = response.bytes().len();
                let read = move || {
                    // A description may give one item where the API sends a page of them.
                    let kind = match self.effect.is_read_only() {
                        true => kind_of_reply(&response, self.takes_size, self.may_take_token),
                        false => NoPage::Other,
                    };
                    self.replies.result(response, &selection, kind)
                };
                return large::read(bytes, read).await;
            };
            let is_first = position.is_none();
            let walker = Walker::new(&request, &listing.scheme, Some(&context))?;
            let walked = walker.page(position, limit as u64).await;
            let bytes = match &walked {
                Ok((page, _)) => page
                    .response
                    .as_ref()
                    .map_or(0, |reply| reply.bytes().len()),
                Err(Halt::NoPage(response, _)) => response.bytes().len(),
                Err(Halt::Failed(_)) => 0,
            };
            let read = move || match walked {
                Ok((page, next)) => page::result(page, next, selection, is_first),
                Err(Halt::Failed(error)) => Err(error.into()),
                Err(Halt::NoPage(response, kind)) if is_first => {
                    self.replies.result(*response, &selection, kind)
                }
                Err(Halt::NoPage(response, _)) => Ok(page::missing(&response)),
            };
            large::read(bytes, read).await
        }))
    }

    async fn with_files(
        &self,
        arguments: &str,
        mut attachments: Attachments,
    ) -> ToolResult<Request> {
        attachments.receive().await?;
        let arguments = Document::parse(arguments, MAX_LEVELS);
        let arguments = arguments.map_err(|_| "the arguments must be a JSON object")?;
        let request = self.request(self.client(), arguments.root(), &mut attachments);
        request.map_err(|problem| ToolError::new(problem.to_string()))
    }

    fn client(&self) -> &Upstream {
        self.connection.client()
    }
}
