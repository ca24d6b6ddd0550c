//! From a position to a URL, and from an API's link to a position.

use url::{Position::BeforePath, Url, form_urlencoded};

use super::{
    position::{State, Way},
    reading::Lead,
    scheme::{Links, Scheme},
    words,
};
use crate::upstream::{
    Request, UpstreamError,
    template::{Pair, check_stays_under_base, set_query},
};

/// Knows the URLs of one list.
pub(super) struct Locator<'a> {
    pub scheme: &'a Scheme,
    /// The tool's own request.
    first: Url,
    /// The parameters that carry a credential. An API may repeat them in its links.
    secrets: Vec<String>,
}

impl<'a> Locator<'a> {
    pub fn new(scheme: &'a Scheme, request: &Request) -> Result<Self, UpstreamError> {
        Ok(Self {
            scheme,
            first: request.url()?,
            secrets: request.secret_parameters(),
        })
    }

    pub fn url(&self, state: &State) -> Url {
        let link = state.link.as_ref();
        link.and_then(|link| self.first.join(link).ok())
            .unwrap_or_else(|| {
                let mut url = self.first.clone();
                set_query(&mut url, &state.query);
                url
            })
    }

    /// The value of the counter in a request.
    pub fn count(&self, state: &State) -> Option<u64> {
        self.number(state, &self.scheme.counter.as_ref()?.parameter)
    }

    /// The size of page that a request asks for. The API may silently lower it.
    pub fn size(&self, state: &State) -> Option<u64> {
        let size = self.scheme.size.as_ref()?;
        self.number(state, &size.parameter).or(size.default)
    }

    /// Whether the caller has chosen where in the list the walk begins.
    pub fn starts_midway(&self) -> bool {
        let counter = self.scheme.counter.as_ref();
        self.first.query_pairs().any(|(name, _)| {
            words::is_place(&name) || counter.is_some_and(|counter| counter.parameter == name)
        })
    }

    /// Whether a request differs from the tool's own by a number, other than a size.
    pub fn moves_by_number(&self, state: &State) -> bool {
        let own = pairs(&self.first);
        pairs(&self.url(state)).iter().any(|pair| {
            !own.contains(pair) && !self.is_size(&pair.0) && pair.1.parse::<u64>().is_ok()
        })
    }

    /// Whether the tool's own request sets this parameter.
    pub fn sets(&self, parameter: &str) -> bool {
        self.first.query_pairs().any(|(name, _)| name == parameter)
    }

    /// Whether a position that a client has sent changes only what it may. Its link must still be
    /// [vouched for](Self::vouches).
    pub fn admits(&self, state: &State) -> bool {
        let changes_only_paging = state.query.iter().all(|(name, _)| self.is_paging(name));
        match self.scheme.links {
            Links::Parameters => changes_only_paging && state.link.is_none(),
            Links::Vouched => changes_only_paging,
            Links::Whole => true,
        }
    }

    /// `here` moved to where a reply leads. `None` if it leads nowhere that can be followed.
    pub fn follow(&self, here: &State, lead: &Lead) -> Option<State> {
        let mut next = State {
            way: Way::Led,
            ..here.clone()
        };
        match lead {
            Lead::Token(parameter, token) => {
                next.link = None;
                next.set(parameter, token);
            }
            Lead::Link(link) => self.follow_link(&mut next, link.parse().ok()?)?,
            Lead::Silent | Lead::End | Lead::More => return None,
        }
        Some(next)
    }

    fn follow_link(&self, state: &mut State, link: Url) -> Option<()> {
        if self.scheme.links == Links::Whole {
            state.link = Some(link.into());
            return Some(());
        }
        let link = self.without_secrets(link);
        let own = pairs(&self.first);
        let (paging, unknown): (Vec<_>, Vec<_>) = pairs(&link)
            .into_iter()
            .filter(|pair| !own.contains(pair))
            .partition(|(name, _)| self.is_paging(name));
        let places = || paging.iter().filter(|(name, _)| !self.is_size(name));
        let is_declared = places().any(|(name, _)| self.scheme.parameters.contains(name));
        let has_more = !unknown.is_empty() || link.path() != self.first.path();
        let is_opaque = self.scheme.links == Links::Vouched
            && link.origin() == self.first.origin()
            && (state.link.is_some() || (has_more && !is_declared));
        if is_opaque {
            // A cursor can be read, and the base URL may be private.
            let relative = self.first.make_relative(&link)?;
            let is_same = self.first.join(&relative).is_ok_and(|url| url == link);
            state.link = Some(relative);
            return is_same.then_some(());
        }
        places().next()?;
        state.link = None;
        let is_kept = |name: &String| self.is_size(name) && paging.iter().all(|new| new.0 != *name);
        state.query.retain(|(name, _)| is_kept(name));
        state.query.extend(paging);
        Some(())
    }

    /// Whether the link of `state`, which a client has sent, is like that of `model`, which the
    /// first page has just given: the same but for the values of its paging.
    pub fn vouches(&self, model: &State, state: &State) -> bool {
        let model = self.url(model);
        let link = self.url(state);
        let model_pairs = pairs(&model);
        let link_pairs = pairs(&link);
        let is_known = |(name, _): &Pair| {
            self.is_paging(name) || model_pairs.iter().any(|(known, _)| known == name)
        };
        let own = pairs(&self.first);
        let keeps_filter = |filter: &Pair| {
            let named = |(name, _): &&Pair| *name == filter.0;
            let own_values = own.iter().filter(named);
            self.is_paging(&filter.0)
                || !model_pairs.contains(filter)
                || link_pairs.iter().filter(named).eq(own_values)
        };
        // Some servers take `;` for `&`.
        let separators = |url: &Url| url.as_str().matches(';').count();
        let pages_by_path = model_pairs
            .iter()
            .all(|pair| own.contains(pair) || self.is_size(&pair.0));
        link[..BeforePath] == self.first[..BeforePath]
            && separators(&link) <= separators(&model)
            && link_pairs.iter().all(is_known)
            && own.iter().all(keeps_filter)
            && (link.path() == model.path() || (pages_by_path && self.is_sibling(&model, &link)))
    }

    /// Whether two paths differ only in their last segment, below the list's own, as `/notes/page/2` and
    /// `/notes/page/3` do.
    fn is_sibling(&self, model: &Url, link: &Url) -> bool {
        let parent = format!("{}/", self.first.path().trim_end_matches('/'));
        let folder = |url: &Url| {
            let path = url.path().trim_end_matches('/');
            path[..path.rfind('/').map_or(0, |slash| slash + 1)].to_owned()
        };
        folder(model).starts_with(&parent)
            && folder(model) == folder(link)
            && !link.path().to_ascii_lowercase().contains("%2f")
            && check_stays_under_base(link.path()).is_ok()
    }

    /// A usual name is a filter where the tool's own request sets it, as `since` often is.
    fn is_paging(&self, name: &str) -> bool {
        let is_usual =
            words::LINK_PARAMETERS.contains(&name) || words::is_place(name) || words::is_size(name);
        self.scheme.parameters.iter().any(|known| known == name)
            || (self.scheme.links == Links::Vouched && is_usual && !self.sets(name))
    }

    fn is_size(&self, name: &str) -> bool {
        let size = self.scheme.size.as_ref();
        size.is_some_and(|size| size.parameter == name) || words::is_size(name)
    }

    fn number(&self, state: &State, parameter: &str) -> Option<u64> {
        let url = self.url(state);
        let (_, value) = url.query_pairs().find(|(name, _)| name == parameter)?;
        value.parse().ok()
    }

    /// The other parameters keep their spelling, since a link may be signed.
    fn without_secrets(&self, mut link: Url) -> Url {
        let is_kept = |parameter: &&str| {
            let pair = form_urlencoded::parse(parameter.as_bytes()).next();
            pair.is_some_and(|(name, _)| self.secrets.iter().all(|secret| *secret != name))
        };
        let parameters = link.query().unwrap_or_default().split('&');
        let kept = Vec::from_iter(parameters.filter(is_kept)).join("&");
        link.set_query((!kept.is_empty()).then_some(&kept));
        link.set_fragment(None);
        link
    }
}

fn pairs(url: &Url) -> Vec<Pair> {
    url.query_pairs().into_owned().collect()
}
