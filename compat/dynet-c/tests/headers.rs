//! The committed headers are those that the source describes. `UPDATE_HEADERS=1` writes them anew.

use std::fs;
use std::path::Path;

#[test]
fn the_committed_headers_are_up_to_date() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../include/dynet_c");
    let headers = dynet_c::headers();
    for (name, text) in &headers {
        if std::env::var_os("UPDATE_HEADERS").is_some() {
            fs::write(folder.join(name), text).unwrap();
        }
        let committed = fs::read_to_string(folder.join(name)).unwrap();
        assert!(committed == *text, "{name} is out of date; run this test with UPDATE_HEADERS=1");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), headers.len());
}
