//! NumPy's `.npy`. `npyz` handles the header; the values move as bytes.

use std::io::{Read, Write};

use anyhow::{Context, Result};
use manykind::Array;
use manykind::Scalar::{self, *};
use npyz::{DType, Endianness, NpyHeader, Order, TypeStr, WriteOptions, WriterBuilder};

use super::raw::Raw;

const TYPES: [Scalar; 11] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];

/// NumPy's name for a type, less the byte order: the first letter of Rust's, and its bytes.
fn code(scalar: Scalar) -> String {
    format!("{:.1}{}", scalar.name(), scalar.size())
}

/// Reads an array from a file of `file_size` bytes.
pub fn read(mut file: impl Read, file_size: u64) -> Result<Array> {
    header(&mut file)?.read(file, file_size)
}

pub fn header(file: impl Read) -> Result<Raw> {
    let header = NpyHeader::from_reader(file).context("it has no valid .npy header")?;
    let (scalar, endianness) = scalar_of(&header.dtype()).with_context(|| {
        format!(
            "its type is {}, not bool, an integer, float32 or float64: convert it with `astype`",
            header.dtype().descr()
        )
    })?;
    let shape: Vec<usize> = header.shape().iter().map(|&axis| axis.try_into()).collect::<Result<_, _>>()?;

    let (is_big_endian, is_fortran) = (endianness == Endianness::Big, header.order() == Order::Fortran);
    Ok(Raw { scalar, shape, is_big_endian, is_fortran })
}

pub fn scalar_of(dtype: &DType) -> Option<(Scalar, Endianness)> {
    let DType::Plain(plain) = dtype else { return None };
    let given = format!("{}{}", plain.type_char().to_str(), plain.size_field());
    TYPES.into_iter().find(|&scalar| code(scalar) == given).map(|scalar| (scalar, plain.endianness()))
}

/// The values must follow, little-endian and in C order.
pub fn write_header(file: impl Write, scalar: Scalar, shape: &[usize]) -> Result<()> {
    let code = code(scalar);
    let order = if scalar.size() == 1 { '|' } else { '<' };
    let shape: Vec<u64> = shape.iter().map(|&axis| axis as u64).collect();
    let options = WriteOptions::new_header_only().dtype(dtype(&format!("{order}{code}"))?).shape(&shape);
    Ok(options.writer(file).write_header_only().map(drop)?)
}

/// As NumPy's fixed-width strings, which load without pickle.
pub fn write_strings(file: impl Write, strings: &[String]) -> Result<()> {
    let width = strings.iter().map(|string| string.chars().count()).max().unwrap_or(1);
    let options = WriteOptions::<str>::new().dtype(dtype(&format!("<U{width}"))?);
    let mut writer = options.shape(&[strings.len() as u64]).writer(file).begin_nd()?;
    strings.iter().try_for_each(|string| writer.push(string))?;
    Ok(writer.finish()?)
}

fn dtype(code: &str) -> Result<DType> {
    Ok(DType::Plain(code.parse::<TypeStr>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_parts(code: &str, fortran: &str, shape: &str, values: &[u8]) -> Result<Array> {
        let header = format!("{{'descr': '{code}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        let length = (header.len() as u16).to_le_bytes();
        let file = [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), values].concat();
        read(&file[..], file.len() as u64)
    }

    #[test]
    fn every_type_and_rank_comes_back() {
        for scalar in TYPES {
            for shape in [&[][..], &[0], &[5], &[2, 1, 3]] {
                let bytes = (0..shape.iter().product::<usize>() * scalar.size()).map(|n| n as u8).collect();
                let array = Array::from_bytes(scalar, shape, bytes).unwrap();
                let mut file = Vec::new();
                write_header(&mut file, scalar, shape).unwrap();
                file.extend(array.bytes());
                assert_eq!(read(&file[..], file.len() as u64).unwrap(), array);
            }
        }
    }

    #[test]
    fn big_endian_values_are_swapped() {
        let array = read_parts(">i2", "False", "(2,)", &[1, 2, 0xff, 0xfe]).unwrap();
        assert_eq!(array, Array::new(&[2], &[258i16, -2]).unwrap());
    }

    #[test]
    fn fortran_order_becomes_c_order() {
        let array = read_parts("|u1", "True", "(2, 3, 2)", &[0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]).unwrap();
        assert_eq!(array, Array::new(&[2, 3, 2], &Vec::from_iter(0..12u8)).unwrap());
    }

    #[test]
    fn a_header_cannot_promise_more_than_the_file_holds() {
        for shape in ["(3,)", "(1000000, 1000000)", "(4611686018427387904,)"] {
            let error = read_parts("<f8", "False", shape, &[0; 16]).unwrap_err();
            assert!(error.to_string().contains("too short"), "{error}");
        }
    }

    #[test]
    fn other_types_are_refused_by_name() {
        for code in ["<c8", "<f2", "<U3", "|O"] {
            let error = read_parts(code, "False", "(1,)", &[0; 16]).unwrap_err();
            assert!(error.to_string().contains(code), "{error}");
        }
    }
}
