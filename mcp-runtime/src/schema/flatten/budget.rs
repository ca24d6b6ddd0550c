//! A limit on the steps that flattening may take.

/// Bounds the work on a schema whose references or unions multiply. Once it is spent, what was
/// worked out with it is incomplete.
pub(crate) struct Budget(Option<usize>);

impl Budget {
    pub fn new(steps: usize) -> Self {
        Self(Some(steps))
    }

    /// Whether there were that many steps left.
    pub fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.and_then(|left| left.checked_sub(steps));
        !self.is_spent()
    }

    pub fn give_up(&mut self) {
        self.0 = None;
    }

    pub fn is_spent(&self) -> bool {
        self.0.is_none()
    }
}
