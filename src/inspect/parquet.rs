//! Parquet. Rows come from the footer; a column is decoded only as far as it has to be.

use std::cell::Cell as Flag;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::Result as ParquetResult;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::cells::{Cell, ColumnScan, Decimal};
use super::observation::{Column, Flaw, Observation, Reading, Table};

const BATCH: usize = 1024;

pub fn read(file: File, reading: &Reading, seen: &mut Observation) -> Result<(), Flaw> {
    let mut magic = [0; 4];
    file.read_exact_at(&mut magic, file.metadata()?.len().saturating_sub(4))?;
    match &magic {
        b"PAR1" => {}
        // The footer is there, but encrypted.
        b"PARE" => return Ok(()),
        _ => return Err(Flaw::incomplete("cut short: the Parquet footer is missing")),
    }
    let damaged = Flaw::incomplete("damaged: its Parquet footer or pages can't be decoded");
    match without_panic(|| read_table(file, reading, seen)) {
        Some(result) => result.map_err(|error| damaged.quoting(error.to_string().as_bytes())),
        None => Err(damaged),
    }
}

/// The library panics on some damaged files.
fn without_panic<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_EXPECTED: Flag<bool> = const { Flag::new(false) });
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_EXPECTED.get() {
                usual(panic);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_EXPECTED.set(false);
    result.ok()
}

fn read_table(file: File, reading: &Reading, seen: &mut Observation) -> ParquetResult<()> {
    let reader = SerializedFileReader::new(file)?;
    let leaves = reader.metadata().file_metadata().schema_descr().columns();
    let mut scans: Vec<_> = leaves
        .iter()
        .map(|leaf| ColumnScan::new(field_name(leaf), reading, Decimal::Point))
        .collect();
    // The footer's own total is wrong in some files.
    let mut rows = 0;
    for index in 0..reader.num_row_groups() {
        let group = reader.get_row_group(index)?;
        let group_rows = u64::try_from(group.metadata().num_rows())?;
        for (index, (leaf, scan)) in leaves.iter().zip(&mut scans).enumerate() {
            if group_rows > 0 && scan.wants(rows + 1) {
                Leaf { leaf, scan, row: rows }.read(group.get_column_reader(index)?)?;
            }
        }
        rows += group_rows;
    }
    let leaves = leaves.iter().zip(scans).map(|(leaf, scan)| (leaf, scan.finish(rows)));
    let mut columns: Vec<Column> = Vec::new();
    for (leaf, column) in leaves {
        let root = &leaf.path().parts()[0];
        match columns.last_mut().filter(|last| last.name == *root) {
            Some(last) => {
                last.has_real_value |= column.has_real_value;
                last.density = last.density.max(column.density);
                last.gauges.extend(column.gauges);
            }
            None => columns.push(Column { name: root.clone(), ..column }),
        }
    }
    seen.rows = Some(rows);
    seen.emptiness = (rows == 0).then_some("a schema and no rows");
    seen.table = Some(Table { columns: columns.into(), order_matters: true, named: true });
    Ok(())
}

/// `tags` for `tags.list.element`, as it would be in JSON.
fn field_name(leaf: &ColumnDescriptor) -> String {
    leaf.path().string().replace(".list.element", "").replace(".list.item", "")
}

/// One column of one row group.
struct Leaf<'a> {
    leaf: &'a ColumnDescriptor,
    scan: &'a mut ColumnScan,
    row: u64,
}

impl Leaf<'_> {
    fn read(self, reader: ColumnReader) -> ParquetResult<()> {
        let meaning = Meaning::of(self.leaf);
        match reader {
            ColumnReader::BoolColumnReader(reader) => {
                self.decode(reader, |&value| Cell::Text(if value { b"true" } else { b"false" }))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                self.decode(reader, |&value| match meaning {
                    Meaning::Unsigned => Cell::Number((value as u32).into()),
                    _ => meaning.of_integer(value.into()),
                })
            }
            ColumnReader::Int64ColumnReader(reader) => {
                self.decode(reader, |&value| match meaning {
                    Meaning::Unsigned => Cell::Number(value as u64 as f64),
                    _ => meaning.of_integer(value as f64),
                })
            }
            ColumnReader::Int96ColumnReader(reader) => {
                self.decode(reader, |value| Cell::Instant(value.to_millis() as f64 / 1e3))
            }
            ColumnReader::FloatColumnReader(reader) => self.decode(reader, |&value| widen(value)),
            ColumnReader::DoubleColumnReader(reader) => {
                self.decode(reader, |&value| Cell::Number(value))
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                self.decode(reader, |value| meaning.of_bytes(value.data()))
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                self.decode(reader, |value| meaning.of_bytes(value.data()))
            }
        }
    }

    fn decode<T: DataType>(
        mut self,
        mut reader: ColumnReaderImpl<T>,
        cell: impl Fn(&T::T) -> Cell,
    ) -> ParquetResult<()> {
        let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let defined = self.leaf.max_def_level();
        while self.scan.wants(self.row + 1) {
            definitions.clear();
            repetitions.clear();
            values.clear();
            let (_, _, levels) = reader.read_records(
                BATCH,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if levels == 0 {
                break;
            }
            let mut values = values.iter();
            for level in 0..levels {
                self.row += u64::from(repetitions.get(level).is_none_or(|&depth| depth == 0));
                let is_defined = definitions.get(level).is_none_or(|&depth| depth == defined);
                let value = is_defined.then(|| values.next()).flatten();
                self.scan.see(self.row, value.map_or(Cell::NULL, &cell));
            }
        }
        Ok(())
    }
}

/// A 32-bit 0.1 is to equal the 0.1 of an expectation, so it keeps only the digits that it has.
fn widen(value: f32) -> Cell<'static> {
    let scale = 10f64.powi(6 - value.abs().log10().floor().clamp(-40.0, 6.0) as i32);
    let short = (f64::from(value) * scale).round() / scale;
    Cell::Number(if short as f32 == value { short } else { value.into() })
}

/// What a stored integer or string of bytes stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Itself,
    Unsigned,
    Decimal { divisor: f64 },
    Days,
    Instant { per_second: f64 },
    WallClock { per_second: f64 },
}

impl Meaning {
    fn of(leaf: &ColumnDescriptor) -> Meaning {
        if let Some(LogicalType::Timestamp(time)) = leaf.logical_type_ref() {
            let per_second = match time.unit {
                TimeUnit::MILLIS => 1e3,
                TimeUnit::MICROS => 1e6,
                TimeUnit::NANOS => 1e9,
            };
            return match time.is_adjusted_to_u_t_c {
                true => Meaning::Instant { per_second },
                false => Meaning::WallClock { per_second },
            };
        }
        match leaf.converted_type() {
            ConvertedType::DECIMAL => Meaning::Decimal { divisor: 10f64.powi(leaf.type_scale()) },
            ConvertedType::DATE => Meaning::Days,
            ConvertedType::TIMESTAMP_MILLIS => Meaning::Instant { per_second: 1e3 },
            ConvertedType::TIMESTAMP_MICROS => Meaning::Instant { per_second: 1e6 },
            ConvertedType::UINT_32 | ConvertedType::UINT_64 => Meaning::Unsigned,
            _ => Meaning::Itself,
        }
    }

    fn of_integer(self, value: f64) -> Cell<'static> {
        match self {
            Meaning::Itself | Meaning::Unsigned => Cell::Number(value),
            Meaning::Decimal { divisor } => Cell::Number(value / divisor),
            Meaning::Days => Cell::WallClock(value * 86_400.0),
            Meaning::Instant { per_second } => Cell::Instant(value / per_second),
            Meaning::WallClock { per_second } => Cell::WallClock(value / per_second),
        }
    }

    fn of_bytes(self, bytes: &[u8]) -> Cell<'_> {
        let (Meaning::Decimal { .. }, [first, rest @ ..]) = (self, bytes) else {
            return Cell::Text(bytes);
        };
        let top = f64::from(*first as i8);
        self.of_integer(rest.iter().fold(top, |value, &byte| value * 256.0 + f64::from(byte)))
    }
}
