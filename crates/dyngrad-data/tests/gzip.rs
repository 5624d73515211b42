//! Files that are compressed with gzip.

use std::io::Write;

use dyngrad_data::Source;
use dyngrad_data::graphs::{GraphSet, Hints};
use flate2::Compression;
use flate2::write::GzEncoder;

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn read(bytes: &[u8]) -> Result<String, String> {
    Source::read("file", bytes).map(|source| source.text().into()).map_err(|error| error.to_string())
}

#[test]
fn compressed_text_is_the_same_text() {
    let utf16: Vec<u8> = "\u{feff}é a\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [gzip("é a\nb\n"), gzip(utf16), [gzip("é a"), gzip(""), gzip("\nb\n")].concat()] {
        assert_eq!(read(&bytes).as_deref(), Ok("é a\nb\n"));
    }
    assert_eq!([read(b""), read(b"\x1f")], [Ok(String::new()), Ok("\x1f".into())]);
}

#[test]
fn a_damaged_archive_is_never_read_in_part() {
    let whole = gzip("(1 a)\n(2 b)\n".repeat(20));
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    for bytes in (2..whole.len()).map(|len| &whole[..len]).chain([&flipped[..]]) {
        assert!(
            read(bytes).unwrap_err().starts_with("file: the gzip data is damaged or cut short"),
            "{bytes:?}"
        );
    }
}

#[test]
fn a_folder_of_graph_data_may_hold_compressed_files_and_copies() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("Nodes.CSV.GZ", &gzip("id,label\na,1\nb,0\nc,1\n"));
    write("edges.txt.gz", &gzip("a b\n"));
    let read =
        || GraphSet::open(folder.path(), &Hints::default()).map(|set| (set.nodes.count, set.ends)).unwrap();
    assert_eq!(read(), (3, vec![[0, 1]]));
    write("edges.txt", b"b c\n");
    assert_eq!(read(), (3, vec![[1, 2]]));
}
