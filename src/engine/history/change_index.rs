//! The stored index of changes. Sealing adds to it, and upkeep makes it whole. Where it lacks an
//! anchor a search is only slower, so no failure here is reported.

use crate::engine::store::{StoreDir, state_files};
use crate::model::anchors::{ChangeIndex, History};

/// Has `history` use it from now on.
pub fn load_change_index(dir: &StoreDir, history: &History) {
    let parts = || dir.state_file(state_files::CHANGES).load_parts().0;
    history.change_index.get_or_init(|| ChangeIndex::joined(parts()));
}

pub fn add_to_change_index(dir: &StoreDir, history: &History, index: usize) {
    if !history.records[index].is_step && history.records[index].parent.is_some() {
        let part = ChangeIndex::of(history, index..index + 1);
        dir.state_file(state_files::CHANGES).append_part(&part).ok();
    }
}

/// Needs no lock but upkeep's.
pub fn renew_change_index(dir: &StoreDir, history: &History) {
    load_change_index(dir, history);
    let whole = ChangeIndex::of(history, 0..history.records.len());
    dir.state_file(state_files::CHANGES).save_part(&whole).ok();
}
