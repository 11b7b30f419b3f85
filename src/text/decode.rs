//! Bytes become text here: as UTF-8, or as a BOM says, or in the encoding that the user names.
//! Nothing is guessed, since a wrong guess garbles text without a sign.

use std::io::Read;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;

/// The encoding of files that have no BOM.
#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display("{}", self.0.name())]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Default for Encoding {
    fn default() -> Self {
        Self::UTF_8
    }
}

impl std::str::FromStr for Encoding {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        known.map(Self).ok_or(
            "give a name such as windows-1252, windows-1251, gbk, big5, shift_jis, euc-kr, macintosh or utf-16le",
        )
    }
}

impl Encoding {
    pub const UTF_8: Self = Self(UTF_8);

    /// Streams a file as UTF-8, without its BOM. Invalid bytes are left for `damage_in` to find.
    pub fn reader(self, source: impl Read + 'static) -> Box<dyn Read> {
        let named = (self != Self::UTF_8).then_some(self.0);
        let mut builder = DecodeReaderBytesBuilder::new();
        builder.encoding(named).bom_override(true).utf8_passthru(named.is_none()).strip_bom(true);
        Box::new(builder.build(source))
    }

    /// The offset of the first invalid character in a piece of `reader`'s output.
    pub fn damage_in(self, piece: &[u8]) -> Option<usize> {
        if self == Self::UTF_8 {
            return str::from_utf8(piece).err().map(|error| error.valid_up_to());
        }
        // The decoder has replaced invalid bytes with this character.
        memchr::memmem::find(piece, "\u{FFFD}".as_bytes())
    }

    /// Decodes a whole file. The error is the number of the first line that is not in this encoding.
    pub fn decode(self, bytes: &[u8]) -> Result<String, usize> {
        let (text, _, is_damaged) = self.0.decode(bytes);
        if is_damaged {
            let sound = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            return Err(sound.matches('\n').count() + 1);
        }
        Ok(text.into_owned())
    }

    /// The error message for a trace or table that is not in this encoding.
    pub fn misfit(self) -> String {
        format!(
            "this is not {self} text: if the file was saved in another encoding, import it with --encoding NAME, \
             such as windows-1252, gbk, shift_jis or utf-16le"
        )
    }
}
