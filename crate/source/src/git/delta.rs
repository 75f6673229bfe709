//! Git's delta format, as a stream: https://git-scm.com/docs/pack-format#_deltified_representation

use std::io::{self, Read};

pub enum Step {
    /// From the base.
    Copy { offset: u64, length: u64 },
    /// This many bytes follow in the delta.
    Insert(u64),
}

fn byte(delta: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    delta.read_exact(&mut byte).map(|()| byte[0])
}

/// A delta starts with two of these: its base's size and its result's.
pub fn read_size(delta: &mut impl Read) -> io::Result<u64> {
    let mut size = 0;
    for shift in (0..63).step_by(7) {
        let group = byte(delta)?;
        size |= u64::from(group & 0x7f) << shift;
        if group & 0x80 == 0 {
            return Ok(size);
        }
    }
    Err(io::Error::other("a delta's size has no end"))
}

pub fn read_step(delta: &mut impl Read) -> io::Result<Step> {
    let code = byte(delta)?;
    // Each set bit says that one byte of the number is there, from the lowest up.
    let mut number = |first_bit: u8, bytes: u8| {
        let mut present = (0..bytes).filter(|index| code & (1 << (first_bit + index)) != 0);
        present.try_fold(0, |number, index| byte(delta).map(|byte| number | u64::from(byte) << (8 * index)))
    };
    match code {
        0 => Err(io::Error::other("a delta has a reserved instruction")),
        1..0x80 => Ok(Step::Insert(code.into())),
        _ => match (number(0, 4)?, number(4, 3)?) {
            (offset, 0) => Ok(Step::Copy { offset, length: 0x10000 }),
            (offset, length) => Ok(Step::Copy { offset, length }),
        },
    }
}
