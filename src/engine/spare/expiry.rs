//! How long the spare of a vanished project is kept.

use anyhow::Result;

use super::data_folder::DataFolder;
use super::record::{Fate, Spare, Told};
use super::waiting::WaitingTurns;
use crate::base::environment::{DAY_MS, now_ms};

pub const KEPT_DAYS: i64 = 30;
const ALWAYS_KEPT_DAYS: i64 = 3;
const MOST_BYTES: u64 = 5 << 30;

/// Starts the count of days, or stops it for a project that is back or only out of reach.
pub fn note_vanished(spare: &mut Spare, told: Told) -> Result<()> {
    let is_gone = spare.fate() == Fate::Gone;
    spare.edit_record(|record| {
        // A time in the future is from before the clock was set back.
        record.gone_since_ms =
            is_gone.then(|| record.gone_since_ms.unwrap_or(i64::MAX).min(now_ms()));
        record.told = record.told.max(told);
    })
}

pub fn expire(data: &DataFolder) -> Result<()> {
    let mut vanished = Vec::new();
    for mut spare in data.spares()? {
        note_vanished(&mut spare, Told::No)?;
        match spare.record.gone_since_ms {
            Some(_) if !spare.has_contents() => spare.delete()?,
            Some(since) => vanished.push((now_ms() - since, spare.size(), spare)),
            None => {}
        }
    }
    expired(vanished).iter().try_for_each(Spare::delete)?;
    WaitingTurns::expire(data)
}

/// Of those that have been gone for so many milliseconds, and take so many bytes.
fn expired<T>(mut vanished: Vec<(i64, u64, T)>) -> Vec<T> {
    vanished.sort_by_key(|(age, ..)| *age);
    let mut total = 0;
    let is_expired = |(age, bytes, _): &(i64, u64, T)| {
        total += bytes;
        *age > KEPT_DAYS * DAY_MS || total > MOST_BYTES && *age > ALWAYS_KEPT_DAYS * DAY_MS
    };
    vanished.into_iter().filter(is_expired).map(|(.., spare)| spare).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_go_first_but_none_within_three_days() {
        let expired_of = |all: &[(i64, u64)]| {
            expired(all.iter().map(|&(days, gib)| (days * DAY_MS, gib << 30, days)).collect())
        };
        assert_eq!(expired_of(&[(31, 0), (30, 2), (1, 3)]), [31]);
        assert_eq!(expired_of(&[(20, 1), (4, 2), (10, 3), (1, 1)]), [10, 20]);
        assert_eq!(expired_of(&[(4, 0), (3, 9), (0, 9)]), [4]);
    }
}
