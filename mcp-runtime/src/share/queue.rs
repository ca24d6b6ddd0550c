//! The order in which those who wait are served: tenants in turn, and within each its callers in turn.

use std::collections::BTreeMap;

use super::owner::Owner;

/// Orders the requests of one owner: by the rank that each was given, and then by when it came.
pub(super) type Position = (i128, u64);

#[derive(Debug)]
pub(super) struct Queue<T> {
    /// One line for each owner who waits. The first is next.
    lines: Vec<(Owner, BTreeMap<Position, T>)>,
    arrivals: u64,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        Self {
            lines: Vec::new(),
            arrivals: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn push(&mut self, owner: Owner, rank: i128, request: T) -> Position {
        self.arrivals += 1;
        let position = (rank, self.arrivals);
        let index = self.index_of(owner).unwrap_or_else(|| {
            self.lines.push((owner, BTreeMap::new()));
            self.lines.len() - 1
        });
        self.lines[index].1.insert(position, request);
        position
    }

    pub fn remove(&mut self, owner: Owner, position: Position) -> Option<T> {
        let index = self.index_of(owner)?;
        let line = &mut self.lines[index].1;
        let request = line.remove(&position);
        if line.is_empty() {
            self.lines.remove(index);
        }
        request
    }

    /// Takes out the first request of the first owner who can be served, and ends that owner's turn.
    pub fn pop(&mut self, can_serve: impl Fn(Owner, &T) -> bool) -> Option<(Owner, T)> {
        let (owner, position) = self.lines.iter().find_map(|(owner, line)| {
            let (position, request) = line.first_key_value()?;
            can_serve(*owner, request).then_some((*owner, *position))
        })?;
        let request = self.remove(owner, position)?;
        self.end_turn(owner);
        Some((owner, request))
    }

    /// Sends the owner's tenant behind the other tenants, and the owner behind its colleagues.
    pub fn end_turn(&mut self, served: Owner) {
        self.lines
            .sort_by_key(|(owner, _)| (owner.is_of_same_tenant(served), *owner == served));
    }

    fn index_of(&self, wanted: Owner) -> Option<usize> {
        self.lines.iter().position(|(owner, _)| *owner == wanted)
    }
}
