//! Every file that fp keeps beside jj's, in one table. `docs/store.md` lists them from here, and
//! a test damages each in turn.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Checksummed, and made again without a word when it is missing or damaged.
    Cache,
    /// Checksummed and synced. Damage leads to the safe choice, and to a message.
    State,
    /// State that every hook writes and that a power cut ends anyway, so it is not synced.
    Session,
    /// A lock or a working folder, whose contents are never trusted.
    Scratch,
}

#[derive(Debug, PartialEq, Eq)]
pub struct FileSpec {
    pub name: &'static str,
    pub kind: FileKind,
    pub holds: &'static str,
    /// What fp does about damage. For state, this is also what the user is told.
    pub if_damaged: &'static str,
}

macro_rules! state_files {
    ($($constant:ident: $name:literal, $kind:ident, $holds:literal, $if_damaged:literal;)*) => {
        $(pub const $constant: &FileSpec = &FileSpec {
            name: $name,
            kind: FileKind::$kind,
            holds: $holds,
            if_damaged: $if_damaged,
        };)*
        pub const ALL: &[&FileSpec] = &[$($constant),*];
    };
}

state_files! {
    FORMAT: "format", State,
        "The store's format, as a bare number that every fp can read. The name of the empty file `format-N` is its check.",
        "It is written again, unless the number or that name says that the store is newer.";
    BIRTH: "birth", State,
        "The time at which this folder was made, which shows that no clone shipped it.",
        "It is written again.";
    IDENTITY: "identity", State,
        "The name of the store's spare, and the data folders in which it has had one.",
        "The store takes up the spare that was made of it, or else gets a new one.";
    SAFE: "safe", State,
        "A copy of each `.fp/safe` that applies.",
        "It is made again from the files and the newest anchor. While `.fp/safe` is gone, nothing is sealed.";
    OVERRIDES: "overrides", State,
        "The paths that a restore keeps ignoring or has borrowed.",
        "What the last anchors left out stays ignored. A borrowed file is not given back, but an anchor holds it.";
    FORGOTTEN: "forgotten", State,
        "The ids of forgotten anchors.",
        "Whatever the history does not list counts as forgotten.";
    INTENT: "intent", State,
        "The restore that is under way.",
        "The restore is not finished: the files stay as they are, which may be halfway, and are sealed.";
    BISECT: "bisect", State,
        "Where the bisect that is under way began.",
        "The files stay at the anchor that the bisect was trying.";
    QUIET_TURNS: "quiet-turns", State,
        "The prompts of turns that changed nothing.",
        "Those turns are no longer listed.";
    NOTICES: "notices", State,
        "Messages that you have yet to see.",
        "They are dropped; `fp check --verify` finds any damage that they told of.";
    TURNS: "turns", Session,
        "The latest turn of each session.",
        "A turn that was under way keeps its steps, but starts anew without its prompt.";
    STEPS: "steps", Session,
        "The steps that are not synced yet, and that jj's operation does not list.",
        "The last steps of a turn that was under way are lost. Its files are sealed as they are.";
    HISTORY: "history", Cache,
        "The list of anchors.",
        "It is read from the commits.";
    POSITION: "whereabouts", Cache,
        "The current anchor, in case jj's operation is lost.",
        "It is written with the next anchor.";
    MOVES: "moves", Cache,
        "When the last 1,000 timetravels were, and between which anchors.",
        "A time names an anchor by the anchors alone, and the record starts again.";
    SCAN_CACHE: "survey", Cache,
        "The stamps and hashes of the project's files.",
        "Every file is read again.";
    LAST_LOOK: "last-look", Cache,
        "What the last scan found, so that a step need look only at what has changed since.",
        "The next step walks the project.";
    CHANGES: "changes", Cache,
        "Whose each anchor is and the paths that it changed, for searches.",
        "The anchors themselves are compared, until upkeep has run.";
    GIT_MARK: "git-mark", Cache,
        "How far git's log of HEAD had got when the files were last sealed.",
        "What git brings into the next anchor is not kept apart, and a revert warns of that.";
    OBJECT_STAMPS: "inventory", Cache,
        "The stamps of the store's packs and loose objects.",
        "The store's copy of every file is read back.";
    ABILITIES: "abilities", Cache, "Whether the file system has modes and links, where it is not a usual one.",
        "The next command that writes tries them again.";
    UPKEEP: "upkeep", Cache,
        "What has been written since upkeep last ran.",
        "Counting starts again.";
    SPARE_TROUBLE: "spare-trouble", Cache,
        "Why the spare could not be brought up to date.",
        "The next command that writes tries again.";
    LOCK: "lock", Scratch, "The writers' lock, and a token that the spare has too while it is current.",
        "The whole store is compared with the spare.";
    UPKEEP_LOCK: "upkeep.lock", Scratch, "Held by upkeep and `fp forget`.", "Nothing.";
    BISECT_LOCK: "bisect.lock", Scratch, "Held for as long as a bisect lives.", "Nothing.";
    STAGING: "staging", Scratch,
        "The files that a restore is about to swap in.",
        "They are written again.";
    TRASH: "trash", Scratch,
        "The files that a large restore has replaced, until they are deleted in the background.",
        "Nothing.";
    SET_ASIDE: "set-aside", Scratch,
        "Files from `staging` that no anchor holds, after a restore went wrong. Only `fp forget --all` deletes them.",
        "Nothing.";
    PACKING: "packing", Scratch, "The pack that git is writing.", "It is made again.";
    NEW: "new", Scratch, "A store that is being made or deleted.", "It is made again.";
}

/// Whether a file is one of the few that say nothing about the project, and stay outside `.git`.
pub fn is_outer(name: &str) -> bool {
    [FORMAT, BIRTH, IDENTITY, LOCK, UPKEEP_LOCK, BISECT_LOCK, NEW].iter().any(|it| it.name == name)
}
