//! The Skills extension.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Answering, Extension};
use crate::{
    handler::{context::Request, tool::SKILLS_EXTENSION},
    pipeline::{List, Pipeline},
    wire::{Method, Params},
};

pub(super) struct Skills(pub Arc<Pipeline>);

impl Extension for Skills {
    fn capability(&self) -> Option<(&'static str, Value)> {
        let has_skills = self.0.catalog.has_skills();
        has_skills.then(|| (SKILLS_EXTENSION, json!({"directoryRead": true})))
    }

    fn methods(&self) -> &'static [Method] {
        &[Method::ListSkills, Method::GetSkill, Method::ReadDirectory]
    }

    fn answer<'a>(
        &'a self,
        method: Method,
        params: &'a Params,
        request: &'a Request,
    ) -> Answering<'a> {
        let pipeline = &self.0;
        let caller = request.origin.caller.as_ref();
        let era = request.era;
        Box::pin(async move {
            let result = match method {
                Method::GetSkill => {
                    pipeline
                        .get_skill(params.require_str("uri")?, caller, era)
                        .await
                }
                Method::ReadDirectory => {
                    pipeline
                        .read_directory(params.require_str("uri")?, caller, era)
                        .await
                }
                _ => {
                    pipeline
                        .list(List::Skills, params.cursor()?, caller, era)
                        .await
                }
            };
            Ok(result?.to_string())
        })
    }
}
