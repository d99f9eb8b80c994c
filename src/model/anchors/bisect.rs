//! The search for the first bad anchor. Pure: it only says which one to try next.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestResult {
    Good,
    Bad,
    Skip,
}

impl TestResult {
    /// As in git, exit code 125 means that this state cannot be tested.
    pub fn of_exit_code(code: Option<i32>) -> Self {
        match code {
            Some(0) => Self::Good,
            Some(125) => Self::Skip,
            _ => Self::Bad,
        }
    }
}

/// Over positions in a list of anchors whose first is good and whose last is bad.
pub struct Search {
    good: usize,
    bad: usize,
    skipped: Vec<usize>,
}

impl Search {
    pub fn new(length: usize) -> Self {
        Self { good: 0, bad: length - 1, skipped: Vec::new() }
    }

    /// The untried position nearest the middle.
    pub fn next(&self) -> Option<usize> {
        let middle = self.good.midpoint(self.bad);
        (self.good + 1..self.bad)
            .filter(|position| !self.skipped.contains(position))
            .min_by_key(|position| position.abs_diff(middle))
    }

    pub fn record(&mut self, position: usize, result: TestResult) {
        match result {
            TestResult::Good => self.good = position,
            TestResult::Bad => self.bad = position,
            TestResult::Skip => self.skipped.push(position),
        }
    }

    /// The positions that may be the first bad one; more than one at the end only after skips.
    pub fn suspects(&self) -> std::ops::RangeInclusive<usize> {
        self.good + 1..=self.bad
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(length: usize, first_bad: usize, untestable: &[usize]) -> (Vec<usize>, u32) {
        let (mut search, mut runs) = (Search::new(length), 0);
        while let Some(position) = search.next() {
            let result = if position < first_bad { TestResult::Good } else { TestResult::Bad };
            search.record(
                position,
                if untestable.contains(&position) { TestResult::Skip } else { result },
            );
            runs += 1;
        }
        (search.suspects().collect(), runs)
    }

    #[test]
    fn finds_every_position_in_logarithmic_time() {
        for first_bad in 1..33 {
            let (suspects, runs) = search(33, first_bad, &[]);
            assert_eq!((suspects, runs), (vec![first_bad], 5));
        }
    }

    #[test]
    fn skips_widen_the_answer_only_next_to_it() {
        assert_eq!(search(10, 7, &[4, 5]).0, [7]);
        assert_eq!(search(10, 6, &[4, 5]).0, [4, 5, 6]);
    }
}
