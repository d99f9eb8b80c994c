//! Whether hooks that look right really run.

use std::path::Path;

use super::sightings::Sighting;
use crate::agents::Agent;
use crate::agents::machine::Machine;
use crate::agents::version::{Version, Versions};
use crate::base::environment::{now_ms, unix_ms};
use crate::base::text::age;

/// An agent begins its record of a session a little after the hook of the first prompt.
const RECORD_LAG_MS: i64 = 2 * 60_000;

/// The installed version, and what to say if fp does not speak its hooks.
pub fn version(agent: &dyn Agent, machine: &Machine) -> Option<(Version, Option<String>)> {
    let Versions { program, oldest, newest_major } = agent.versions()?;
    let path = machine.program(program)?;
    let (version, name) = (Version::of(&path)?, agent.name());
    let has_worked = || Sighting::Turn.last_ms(machine, agent.slug()) > written_ms(&path);
    let objection = if version < oldest {
        Some(format!(
            "fp knows the hooks of {name} from {oldest} on, and `{program}` is {version}. Update it."
        ))
    } else if version.0 > newest_major && !has_worked() {
        Some(format!(
            "This fp knows the hooks of {name} up to version {newest_major}, and has seen no turn of {version}. Send it a prompt; if this stays, update fp and run `fp setup`."
        ))
    } else {
        None
    };
    Some((version, objection))
}

/// What to say if the agent has begun a session since it was wired in `config`, and since fp last
/// heard from it.
pub fn silence(agent: &dyn Agent, machine: &Machine, config: &Path) -> Option<String> {
    // Until its copy was replaced, hooks may have run an fp that noted nothing.
    let wired_ms = Sighting::Wiring.last_ms(machine, agent.slug()).or_else(|| written_ms(config));
    let wired_ms = wired_ms.max(written_ms(&machine.stable_binary()))?;
    let heard = [Sighting::Turn, Sighting::Session].map(|it| it.last_ms(machine, agent.slug()));
    let since_ms =
        heard.into_iter().flatten().map(|ms| ms + RECORD_LAG_MS).fold(wired_ms, i64::max);
    let age = age(agent.session_after(machine, since_ms)?, now_ms());
    Some(format!(
        "{} was used {age} by its own records, and fp heard nothing. Restart it and send a prompt; if this stays, it does not run fp's hooks, and no turn is sealed.",
        agent.name()
    ))
}

/// An installer may keep a file's old time.
fn written_ms(path: &Path) -> Option<i64> {
    let file = path.metadata().ok()?;
    file.created().into_iter().chain(file.modified()).max().map(unix_ms)
}
