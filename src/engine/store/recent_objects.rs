//! The commits and trees that a process has just read or written.

use std::collections::HashMap;
use std::sync::Mutex;

use gix::objs::Kind;

use crate::model::files::Hash;

const MOST: usize = 200;
const LARGEST: usize = 64 << 10;

type Object = (Kind, Vec<u8>);

/// By default it keeps none.
#[derive(Default)]
pub struct RecentObjects(Option<Mutex<HashMap<Hash, Object>>>);

impl RecentObjects {
    pub fn in_use() -> Self {
        Self(Some(Mutex::default()))
    }

    pub fn add(&self, kind: Kind, hash: Hash, bytes: &[u8]) {
        if let Some(objects) =
            self.0.as_ref().filter(|_| kind != Kind::Blob && bytes.len() <= LARGEST)
        {
            let (object, mut objects) = ((kind, bytes.to_vec()), objects.lock().unwrap());
            if objects.len() >= MOST {
                objects.clear();
            }
            objects.insert(hash, object);
        }
    }

    pub fn get(&self, hash: Hash) -> Option<Object> {
        self.0.as_ref()?.lock().unwrap().get(&hash).cloned()
    }
}
