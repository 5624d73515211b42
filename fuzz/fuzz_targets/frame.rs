//! The frames of libdgl's sender and receiver. The parser is private to that library, so its files are built in here.

#![no_main]
#![allow(dead_code)]

mod abi {
    pub mod handles {
        pub trait Object {
            const NOUN: &'static str;
        }
    }
}
#[path = "../../compat/dgl-c/src/flow.rs"]
mod flow;
#[path = "../../compat/dgl-c/src/network/frame.rs"]
mod frame;
mod graph {
    pub enum Direction {
        In,
    }

    impl Direction {
        pub fn oriented(self, _: Self, topology: &dyngrad_topology::Topology) -> dyngrad_topology::Topology {
            topology.clone()
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = frame::Frame::read(&mut &*bytes);
    // No search finds checksums, so each byte is also sent as a word of a well-framed payload.
    let payload: Vec<u8> = bytes.iter().flat_map(|&byte| word(byte).to_le_bytes()).collect();
    let (size, checksum) = ((payload.len() as u64).to_le_bytes(), crc32fast::hash(&payload).to_le_bytes());
    let fields = [&b"DGNF\x01\0\0\0"[..], &size, &checksum].concat();
    let framed = [&fields[..], &crc32fast::hash(&fields).to_le_bytes(), &payload].concat();
    if let Ok((frame, _)) = frame::Frame::read(&mut &*framed) {
        assert_eq!(frame.encode().unwrap(), framed);
    }
});

/// Small numbers, and powers of two of either sign.
fn word(byte: u8) -> i64 {
    match byte {
        0..128 => byte.into(),
        128..192 => 1 << (byte - 128),
        _ => -1 << (byte - 192),
    }
}
