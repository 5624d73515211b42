use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

/// No text starts with these bytes.
const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The bytes of `reader`, decompressed if they are gzip.
pub(super) fn unpacked<'a>(mut reader: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    reader.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
    let (is_packed, whole) = (start == MAGIC, Cursor::new(start).chain(reader));
    Ok(if is_packed { Box::new(Unpacked(MultiGzDecoder::new(whole))) } else { Box::new(whole) })
}

/// Says that an error is the archive's.
struct Unpacked<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| match cause.raw_os_error() {
            Some(_) => cause,
            None => io::Error::new(
                io::ErrorKind::InvalidData,
                format!("the gzip data is damaged or cut short ({cause})"),
            ),
        })
    }
}
