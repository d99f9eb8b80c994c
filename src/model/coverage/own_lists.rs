//! What the user has listed in a `.fp/safe` or a `.fp/ignore`, of which no copy is made anywhere.

use gix::glob::pattern::Case;

use super::built_in::originals;
use super::patterns::Layers;
use crate::model::files::path;

#[derive(Clone, Default)]
pub struct OwnLists {
    layers: Layers,
    folds_case: bool,
}

impl OwnLists {
    pub fn new(folds_case: bool) -> Self {
        Self { layers: Layers::default(), folds_case }
    }

    /// With the text of one more file, in the `.fp` of `folder`.
    pub fn with(self, folder: &str, text: String) -> Self {
        Self { layers: self.layers.with(folder, text.into_bytes()), ..self }
    }

    /// Whether a line names `path`, a folder above it, or a file of which it is a backup or a journal.
    pub fn names(&self, path: &str, is_folder: bool) -> bool {
        let case = if self.folds_case { Case::Fold } else { Case::Sensitive };
        let names = |path: &str, is_folder| self.layers.any_matches(path, is_folder, case);
        !self.layers.is_empty()
            && (names(path, is_folder)
                || path::ancestors(path).any(|above| names(above, true))
                || originals(path).any(|original| names(&original, is_folder)))
    }
}
