//! A file's text, apart from how it was saved.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::UTF_8;
use gix::bstr::ByteSlice as _;
use memchr::{memchr_iter, memmem};

use crate::model::diff::is_binary;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Bom(&'static encoding_rs::Encoding),
    /// Nothing says which it is, so its bytes are shown rather than a guess.
    Unknown,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Endings {
    Lf,
    CrLf,
    Cr,
    Mixed { is_mostly_crlf: bool },
}

pub struct Text<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// `None` for a file that is missing, empty or binary.
    pub encoding: Option<Encoding>,
    /// As they were saved; `None` without a line break.
    pub endings: Option<Endings>,
    /// Whether `bytes` has line feeds in their place.
    has_endings_replaced: bool,
}

/// Both sides in one encoding and, unless one mixes them, with the same line endings. A conversion
/// then does not bury the edits that came with it.
pub fn comparable<'a>(old: &'a [u8], new: &'a [u8]) -> (Text<'a>, Text<'a>) {
    let Some((old, new)) = Text::decoded(old).zip(Text::decoded(new)) else {
        return (Text::undecoded(old), Text::undecoded(new));
    };
    let is_mixed = |text: &Text| matches!(text.endings, Some(Endings::Mixed { .. }));
    if is_mixed(&old) || is_mixed(&new) {
        return (old, new);
    }
    (old.with_line_feeds(), new.with_line_feeds())
}

impl<'a> Text<'a> {
    fn undecoded(bytes: &'a [u8]) -> Self {
        Self { bytes: bytes.into(), encoding: None, endings: None, has_endings_replaced: false }
    }

    /// `None` for a binary file.
    fn decoded(saved: &'a [u8]) -> Option<Self> {
        let bom = encoding_rs::Encoding::for_bom(saved);
        let (declared, bom_length) = bom.unwrap_or((UTF_8, 0));
        let rest = &saved[bom_length..];
        // A replacement character would hide a change from one bad byte to another.
        let text = declared.decode_without_bom_handling_and_without_replacement(rest);
        let (bytes, encoding) = match text {
            Some(Cow::Borrowed(text)) if bom.is_none() => (text.as_bytes().into(), Encoding::Utf8),
            Some(text) => (Cow::Owned(text.into_owned().into_bytes()), Encoding::Bom(declared)),
            None => (saved.into(), Encoding::Unknown),
        };
        let encoding = (!saved.is_empty()).then_some(encoding);
        let endings = Endings::of(&bytes);
        (!is_binary(&bytes)).then_some(Self {
            bytes,
            encoding,
            endings,
            has_endings_replaced: false,
        })
    }

    fn with_line_feeds(self) -> Self {
        let bytes = match self.endings {
            Some(Endings::CrLf) => self.bytes.replace("\r\n", "\n").into(),
            Some(Endings::Cr) => self.bytes.replace("\r", "\n").into(),
            _ => self.bytes,
        };
        Self { bytes, has_endings_replaced: true, ..self }
    }

    /// Whether most lines of `bytes` end in CRLF.
    pub fn has_mostly_crlf(&self) -> bool {
        !self.has_endings_replaced
            && matches!(self.endings, Some(Endings::CrLf | Endings::Mixed { is_mostly_crlf: true }))
    }
}

impl Endings {
    fn of(bytes: &[u8]) -> Option<Self> {
        match (memchr_iter(b'\n', bytes).count(), memmem::find_iter(bytes, "\r\n").count()) {
            (0, _) => bytes.contains(&b'\r').then_some(Self::Cr),
            (_, 0) => Some(Self::Lf),
            (all, crlf) if all == crlf => Some(Self::CrLf),
            (all, crlf) => Some(Self::Mixed { is_mostly_crlf: crlf * 2 > all }),
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Utf8 => f.write_str("UTF-8"),
            Self::Bom(encoding) => write!(f, "{} with BOM", encoding.name()),
            Self::Unknown => f.write_str("not UTF-8"),
        }
    }
}

impl fmt::Display for Endings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Lf => "LF",
            Self::CrLf => "CRLF",
            Self::Cr => "CR",
            Self::Mixed { is_mostly_crlf: false } => "mixed (mostly LF)",
            Self::Mixed { is_mostly_crlf: true } => "mixed (mostly CRLF)",
        })
    }
}
