//! The bytes on a connection. `docs/libdgl.md` specifies them.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use dyngrad_topology::Topology;

use crate::flow::Flow;

const MAGIC: [u8; 4] = *b"DGNF";
const VERSION: u16 = 1;
const FLOW: u16 = 0;
const END_OF_EPOCH: u16 = 1;
const HEADER_SIZE: usize = 24;
const LARGEST_PAYLOAD: usize = 1 << 30;
const WORD: usize = size_of::<i64>();

pub(crate) enum Frame {
    Flow(Flow),
    EndOfEpoch,
}

fn check_size(size: u64) -> Result<usize> {
    ensure!(size <= LARGEST_PAYLOAD as u64, "a frame of {size} bytes is over the limit of {LARGEST_PAYLOAD}");
    Ok(size as usize)
}

fn header(kind: u16, payload: &[u8]) -> Vec<u8> {
    let (size, checksum) = ((payload.len() as u64).to_le_bytes(), crc32fast::hash(payload).to_le_bytes());
    let fields = [&MAGIC[..], &VERSION.to_le_bytes(), &kind.to_le_bytes(), &size, &checksum].concat();
    [&fields[..], &crc32fast::hash(&fields).to_le_bytes()].concat()
}

fn put_section(bytes: &mut Vec<u8>, entries: &[impl Copy + Into<i64>]) {
    bytes.extend((entries.len() as u64).to_le_bytes());
    bytes.extend(entries.iter().flat_map(|&entry| entry.into().to_le_bytes()));
}

fn take_section(words: &mut &[[u8; WORD]]) -> Result<Vec<i64>> {
    let count = u64::from_le_bytes(*words.split_off_first().context("a section is missing")?);
    let entries = words
        .split_off(..count as usize)
        .with_context(|| format!("a section of {count} entries is cut short"))?;
    Ok(entries.iter().copied().map(i64::from_le_bytes).collect())
}

fn field<const N: usize>(from: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}

impl Frame {
    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let Self::Flow(flow) = self else { return Ok(header(END_OF_EPOCH, &[])) };
        let lists = [&flow.parent_nodes, &flow.parent_edges, &flow.layer_offsets, &flow.block_offsets];
        let ends = [flow.topology.sources(), flow.topology.targets()];
        let lengths = lists.map(Vec::len).into_iter().chain(ends.map(<[u32]>::len));
        let size = check_size(lengths.map(|len| ((1 + len) * WORD) as u64).sum())?;
        let mut bytes = Vec::with_capacity(HEADER_SIZE + size);
        bytes.resize(HEADER_SIZE, 0);
        lists.into_iter().for_each(|list| put_section(&mut bytes, list));
        ends.into_iter().for_each(|ends| put_section(&mut bytes, ends));
        let (start, payload) = bytes.split_at_mut(HEADER_SIZE);
        start.copy_from_slice(&header(FLOW, payload));
        Ok(bytes)
    }

    /// The next frame, and its size in bytes. Memory grows with what arrives, not with what a header claims.
    pub(super) fn read(from: &mut impl Read) -> Result<(Self, usize)> {
        let magic: [u8; 4] = field(from)?;
        ensure!(
            magic == MAGIC,
            "a frame is garbled, or is not from dyngrad's libdgl: it starts with {magic:02x?}"
        );
        let version: [u8; 2] = field(from)?;
        let number = u16::from_le_bytes(version);
        ensure!(number == VERSION, "a frame has version {number}; this library reads version {VERSION}");
        let (kind, size, checksum): ([u8; 2], [u8; 8], [u8; 4]) = (field(from)?, field(from)?, field(from)?);
        let fields = [&magic[..], &version, &kind, &size, &checksum].concat();
        ensure!(
            field(from)? == crc32fast::hash(&fields).to_le_bytes(),
            "a frame is garbled: its header fails its checksum"
        );
        let (size, mut payload) = (check_size(u64::from_le_bytes(size))?, Vec::new());
        if from.take(size as u64).read_to_end(&mut payload)? < size {
            bail!(std::io::Error::from(std::io::ErrorKind::UnexpectedEof));
        }
        ensure!(
            checksum == crc32fast::hash(&payload).to_le_bytes(),
            "a frame is garbled: its payload fails its checksum"
        );
        let frame = match u16::from_le_bytes(kind) {
            FLOW => Self::Flow(decode(&payload).context("a frame holds no valid flow")?),
            END_OF_EPOCH if size == 0 => Self::EndOfEpoch,
            kind => bail!("a frame of kind {kind} with {size} bytes is neither a flow nor an end signal"),
        };
        Ok((frame, HEADER_SIZE + size))
    }
}

fn decode(payload: &[u8]) -> Result<Flow> {
    let (mut words, rest) = payload.as_chunks();
    let mut next = || take_section(&mut words);
    let (lists, sources, targets) = ([next()?, next()?, next()?, next()?], next()?, next()?);
    ensure!(words.is_empty() && rest.is_empty(), "{} bytes are left over", words.len() * WORD + rest.len());
    Flow::checked(Topology::new(lists[0].len(), &sources, &targets)?, lists)
}
