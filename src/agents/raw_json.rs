//! Looking into JSON whose shape is anyone's guess. A `Value` would copy all of it, and fail on one
//! string that is not valid Unicode; here only what is asked for is decoded.

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::protocol::lossy;

/// The bytes of one value.
#[derive(Clone, Copy)]
pub struct RawJson<'a>(pub &'a [u8]);

impl<'a> RawJson<'a> {
    pub fn text(self) -> Option<String> {
        let string = Some(self.0).filter(|json| json.starts_with(b"\""))?;
        lossy(&mut Deserializer::from_slice(string)).ok()?
    }

    /// None, unless it is a list.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.values_after(b"[")
    }

    /// None, unless it is an object.
    pub fn members(self) -> Members<'a> {
        let mut values = self.values_after(b"{");
        Members(std::iter::from_fn(|| Some((values.next()?.text()?, values.next()?))).collect())
    }

    /// An object's keys count as values.
    fn values_after(self, bracket: &[u8]) -> impl Iterator<Item = Self> {
        let mut rest = self.0.trim_ascii_start().strip_prefix(bracket).unwrap_or_default();
        std::iter::from_fn(move || {
            let start = rest.iter().position(|byte| !b",: \t\r\n".contains(byte))?;
            let mut values = Deserializer::from_slice(&rest[start..]).into_iter::<IgnoredAny>();
            values.next()?.ok()?;
            let (value, after) = rest[start..].split_at(values.byte_offset());
            rest = after;
            Some(Self(value))
        })
    }
}

#[derive(Default)]
pub struct Members<'a>(Vec<(String, RawJson<'a>)>);

impl<'a> Members<'a> {
    /// The first member that has one of these names.
    pub fn get(&self, names: &[&str]) -> Option<RawJson<'a>> {
        self.0.iter().find(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| *value)
    }

    pub fn text(&self, names: &[&str]) -> Option<String> {
        self.get(names)?.text()
    }
}
