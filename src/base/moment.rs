//! A time as people type it. The words must be a time and nothing else, since they may as well be a
//! mistyped name: parsers of free English take `42` for a year and `3 hotfixes` for three hours.

use chrono::{
    DateTime, Datelike as _, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone,
    Weekday,
};

use super::environment::now_ms;
use super::text::one_line;

const SECOND_MS: i64 = 1000;
const MINUTE_MS: i64 = 60 * SECOND_MS;

/// The first and the last millisecond that the words cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    pub start_ms: i64,
    pub end_ms: i64,
}

impl Moment {
    fn lasting(start_ms: i64, length_ms: i64) -> Self {
        Self { start_ms, end_ms: start_ms + length_ms - 1 }
    }
}

/// Reads an age, a day, a time of day, or a day and a time, in the local time zone. Words that fit
/// many moments, such as `15:00`, mean the last that has begun.
pub fn parse(typed: &str) -> Option<Moment> {
    parse_at(typed, &Local.timestamp_millis_opt(now_ms()).single()?)
}

fn parse_at<Zone: TimeZone>(typed: &str, now: &DateTime<Zone>) -> Option<Moment> {
    const MOST_BYTES: usize = 100;
    let words = Some(one_line(typed).to_lowercase()).filter(|words| words.len() <= MOST_BYTES)?;
    if let Some(age_ms) = age_ms(&words) {
        return Some(Moment::lasting(now.timestamp_millis().saturating_sub(age_ms), 1));
    }
    if let Ok(time) = DateTime::parse_from_rfc3339(&words) {
        let length_ms = if words.contains('.') { 1 } else { SECOND_MS };
        return Some(Moment::lasting(time.timestamp_millis(), length_ms));
    }
    let (today, zone) = (now.date_naive(), now.timezone());
    // A bare `mon` or `sun` could be the start of an id.
    if let Some(day) = day(&words, today).filter(|_| words.len() > "mon".len()) {
        let start_of = |day: NaiveDate| Some(occurrences(&zone, day.into())?[0]);
        return Some(Moment { start_ms: start_of(day)?, end_ms: start_of(day.succ_opt()?)? - 1 });
    }
    let has_begun = |start_ms| start_ms <= now.timestamp_millis();
    let on = |day: NaiveDate, (time, length_ms): (NaiveTime, i64)| {
        let [first, second] = occurrences(&zone, day.and_time(time))?;
        Some(Moment::lasting(if has_begun(second) { second } else { first }, length_ms))
    };
    if let Some(time) = time_of_day(&words) {
        let todays = on(today, time).filter(|moment| has_begun(moment.start_ms));
        return todays.or_else(|| on(today.pred_opt()?, time));
    }
    let words = words.replace(" at ", " ");
    let is_break = |&(at, mark): &(usize, &str)| {
        mark == " " || words[..at].ends_with(|c: char| c.is_ascii_digit())
    };
    words.match_indices([' ', 't']).filter(is_break).find_map(|(at, _)| {
        let (left, right) = (&words[..at], &words[at + 1..]);
        let read = |day_words, time_words| on(day(day_words, today)?, time_of_day(time_words)?);
        read(left, right).or_else(|| read(right, left))
    })
}

/// `20 minutes ago`, `an hour ago`, `1h 30m`, `30d`.
fn age_ms(words: &str) -> Option<i64> {
    let length = match (words, words.strip_suffix(" ago")) {
        ("now" | "just now", _) => return Some(0),
        (_, Some(length)) => match length.split_once(' ') {
            Some(("a" | "an", unit)) => format!("1 {unit}"),
            _ => length.to_owned(),
        },
        (_, None) => words.to_owned(),
    };
    // A bare `0` would do for the crate.
    let age = humantime::parse_duration(&length).ok().filter(|_| length != "0")?;
    Some(age.as_millis().try_into().unwrap_or(i64::MAX))
}

/// Dates with slashes are left out: they look like paths, and people differ on their order.
fn day(words: &str, today: NaiveDate) -> Option<NaiveDate> {
    match words {
        "today" => return Some(today),
        "yesterday" => return today.pred_opt(),
        "tomorrow" => return today.succ_opt(),
        _ => {}
    }
    if let Ok(weekday) = words.strip_prefix("last ").unwrap_or(words).parse::<Weekday>() {
        let yesterday = today.pred_opt()?;
        return yesterday
            .checked_sub_days(Days::new(yesterday.weekday().days_since(weekday).into()));
    }
    let with_year = |words: &str| {
        let formats = ["%Y-%m-%d", "%d %B %Y", "%B %d, %Y", "%B %d %Y"];
        let day = formats.iter().find_map(|format| NaiveDate::parse_from_str(words, format).ok());
        day.filter(|day| (1970..=9999).contains(&day.year()))
    };
    // `may2` is more likely a name.
    let years = (today.year() - 8..=today.year()).rev().filter(|_| words.contains(' '));
    let mut yearly = years.filter_map(|year| with_year(&format!("{words} {year}")));
    with_year(words).or_else(|| yearly.find(|day| *day <= today))
}

/// `15:00`, `15:00:30`, `3pm` or `3:30 pm`, and how many milliseconds it lasts.
fn time_of_day(words: &str) -> Option<(NaiveTime, i64)> {
    let read = |words: &str, (format, length_ms)| {
        Some((NaiveTime::parse_from_str(words, format).ok()?, length_ms))
    };
    let formats = [
        ("%H:%M", MINUTE_MS),
        ("%I:%M %p", MINUTE_MS),
        ("%H:%M:%S", SECOND_MS),
        ("%I:%M:%S %p", SECOND_MS),
    ];
    // chrono makes no time of an hour without minutes.
    let on_the_hour = || read(&format!("{words} 00"), ("%I %p %M", MINUTE_MS));
    formats.into_iter().find_map(|format| read(words, format)).or_else(on_the_hour)
}

/// When the local clock showed `time` first and last, which differ as summer time ends. A time that
/// it skipped counts as the first that it showed afterwards.
fn occurrences(zone: &impl TimeZone, time: NaiveDateTime) -> Option<[i64; 2]> {
    (0..=24 * 60).find_map(|minutes| {
        let found = zone.from_local_datetime(&(time + TimeDelta::minutes(minutes)));
        let [a, b] = [found.clone().earliest()?, found.latest()?].map(|it| it.timestamp_millis());
        Some([a.min(b), a.max(b)])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At 09:00:30 on Monday 2 March 2026, two hours east of Greenwich.
    fn read(typed: &str) -> Option<(String, i64)> {
        let now = DateTime::parse_from_rfc3339("2026-03-02T09:00:30+02:00").unwrap();
        let Moment { start_ms, end_ms } = parse_at(typed, &now)?;
        let start = now.timezone().timestamp_millis_opt(start_ms).unwrap();
        Some((start.format("%F %T").to_string(), end_ms + 1 - start_ms))
    }

    #[test]
    fn words_cover_an_instant_a_second_a_minute_or_a_day() {
        const DAY_MS: i64 = 24 * 60 * MINUTE_MS;
        let cases: [(&[&str], &str, i64); 17] = [
            (&["now", "just now", "0m ago"], "2026-03-02 09:00:30", 1),
            (&["20 minutes ago", "20m ago", " 20  Min ", "1200s"], "2026-03-02 08:40:30", 1),
            (&["an hour ago", "1h", "1 hour ago", "30m 30m ago"], "2026-03-02 08:00:30", 1),
            (&["2w", "14d", "14d ago", "2 weeks ago"], "2026-02-16 09:00:30", 1),
            (&["9:00", "09:00", "9am", "today 9:00 AM"], "2026-03-02 09:00:00", MINUTE_MS),
            (&["09:01"], "2026-03-01 09:01:00", MINUTE_MS),
            (&["15:00", "3pm", "3 pm", "sun 15:00"], "2026-03-01 15:00:00", MINUTE_MS),
            (&["yesterday at 17:30", "5:30PM yesterday"], "2026-03-01 17:30:00", MINUTE_MS),
            (&["2026-03-02 15:00", "2026-03-02T15:00"], "2026-03-02 15:00:00", MINUTE_MS),
            (&["8:15:20", "2026-03-02T06:15:20Z"], "2026-03-02 08:15:20", SECOND_MS),
            (&["today", "2026-03-02", "2 March", "mar 2, 2026"], "2026-03-02 00:00:00", DAY_MS),
            (&["yesterday", "Sunday", "last sun"], "2026-03-01 00:00:00", DAY_MS),
            (&["monday", "last monday"], "2026-02-23 00:00:00", DAY_MS),
            (&["tuesday", "feb 24", "24 feb 2026"], "2026-02-24 00:00:00", DAY_MS),
            (&["3 March"], "2025-03-03 00:00:00", DAY_MS),
            (&["29 feb"], "2024-02-29 00:00:00", DAY_MS),
            (&["tomorrow"], "2026-03-03 00:00:00", DAY_MS),
        ];
        for (spellings, start, length_ms) in cases {
            for typed in spellings {
                assert_eq!(read(typed), Some((start.to_owned(), length_ms)), "{typed}");
            }
        }
    }

    #[test]
    fn what_only_resembles_a_time_is_none() {
        let texts = "|a|0|42|2026|may|may2|may 2026|mon|sun|tuesdy|week|ago|a ago|3 hotfixes|1.5|v1.2|1-2-3|\
            src/a|02/03|09:00 02/03/2026|25:00|13pm|2026-02-30|15:00 sharp|yesterday 17|-2h|é 1t|\
            99999999999999999999 days ago";
        for typed in texts.split('|') {
            assert_eq!(read(typed), None, "{typed}");
        }
    }
}
