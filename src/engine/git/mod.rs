//! The user's real git repository, which fp reads and, but for `info/exclude`, leaves alone.

mod repo;

pub use self::repo::{
    GitHead, GitRepo, STORE_EXCLUDES, cannot_read, global_excludes_file, ignore_config,
    is_out_of_reach, users_config,
};
