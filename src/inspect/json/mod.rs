//! JSON and JSON Lines, read token by token, so that a document of any size takes little memory.
//! serde_json needs a whole record in memory to be quick, and refuses Python's `NaN`.

mod fields;
mod tokens;

use fields::{Fields, ROOT};
use tokens::{Stop, Tokens};

use super::cells::Cell;
use super::format::Format;
use super::observation::{Flaw, Observation, Reading, Table};
use super::window::{WIDEST, Window};
use crate::units;

const DEEPEST: usize = 1000;

/// Whether text starts as an object or array does, and not as `[INFO]` or `{name}` do.
pub fn opens(head: &[u8]) -> bool {
    let mut marks = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    match [marks.next(), marks.next()] {
        [Some(b'{'), Some(b'"' | b'}')] | [Some(b'['), Some(b'{' | b'"' | b']' | b'[')] => true,
        [Some(b'['), Some(b'0'..=b'9')] => marks.all(|byte| b"0123456789,.-]".contains(byte)),
        _ => false,
    }
}

pub fn read(
    input: &mut Window,
    format: Format,
    reading: &Reading,
    seen: &mut Observation,
) -> Result<(), Flaw> {
    let by_line = format == Format::Jsonl;
    let (tokens, fields) = (Tokens::new(input), Fields::new(reading));
    let mut parser = Parser { tokens, fields, by_line, documents: 0, has_content: false };
    let result = parser.documents().map_err(|stop| parser.flaw(stop));
    let rows = if parser.has_content { parser.fields.row } else { 0 };
    if parser.documents > 1 && parser.documents == parser.fields.row {
        seen.format = Format::Jsonl.names().0.into();
    }
    seen.rows = Some(rows);
    seen.emptiness = (rows == 0).then_some("JSON with nothing in it");
    let columns = parser.fields.finish().into();
    seen.table = Some(Table { columns, order_matters: false, named: true });
    result
}

struct Parser<'a, 'b> {
    tokens: Tokens<'a, 'b>,
    fields: Fields<'a>,
    by_line: bool,
    documents: u64,
    /// Some document is other than `[]`, `{}` or `null`.
    has_content: bool,
}

impl Parser<'_, '_> {
    /// A `.json` file may hold several, as JSON Lines or as pages of an API.
    fn documents(&mut self) -> Result<(), Stop> {
        let mut last_line = 0;
        while let Ok(first) = self.tokens.peek() {
            let line = self.tokens.line;
            if line == last_line && (self.by_line || !matches!(first, b'{' | b'[')) {
                return Err(Stop::Unexpected);
            }
            self.documents += 1;
            let result = if first == b'[' && !self.by_line {
                self.items(b']', |parser| {
                    parser.has_content = true;
                    parser.record()
                })
            } else {
                self.has_content |= !matches!(first, b'{' | b'[' | b'n');
                self.record()
            };
            last_line = self.tokens.line;
            if self.by_line && last_line != line && result != Err(Stop::End) {
                self.tokens.line = line;
                return Err(Stop::SpansLines);
            }
            result?;
        }
        Ok(())
    }

    fn record(&mut self) -> Result<(), Stop> {
        self.fields.row += 1;
        self.value(ROOT, 0).inspect_err(|_| self.fields.row -= 1)
    }

    #[inline(always)]
    fn value(&mut self, field: usize, depth: usize) -> Result<(), Stop> {
        match self.tokens.peek()? {
            b'{' | b'[' => self.container(field, depth + 1),
            _ => self.tokens.scalar(|token| self.fields.offer(field, token)),
        }
    }

    fn container(&mut self, field: usize, depth: usize) -> Result<(), Stop> {
        if depth > DEEPEST {
            return Err(Stop::TooDeep);
        }
        let (mut is_empty, mut previous) = (true, None);
        if self.tokens.peek()? == b'[' {
            self.fields.enter_array(field);
            self.items(b']', |parser| {
                is_empty = false;
                parser.value(field, depth)
            })?;
        } else {
            self.items(b'}', |parser| {
                previous = Some(parser.members(field, previous, depth)?);
                is_empty = false;
                Ok(())
            })?;
        }
        self.has_content |= !is_empty;
        if is_empty {
            self.fields.see(field, Cell::NULL);
        } else if previous.is_some() {
            self.fields.see_object(field);
        }
        Ok(())
    }

    /// From the opening bracket, which is next, to the closing one.
    #[inline(always)]
    fn items(
        &mut self,
        closing: u8,
        mut item: impl FnMut(&mut Self) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        self.tokens.skip();
        if self.tokens.peek()? != closing {
            loop {
                item(self)?;
                match self.tokens.peek()? {
                    b',' => self.tokens.skip(),
                    mark if mark == closing => break,
                    _ => return Err(Stop::Unexpected),
                }
            }
        }
        self.tokens.skip();
        Ok(())
    }

    /// Reads one member of an object or more, and gives the last. Records mostly repeat their keys
    /// in order, so this runs on while each key is the likely one and values are scalars in view.
    #[inline(always)]
    fn members(
        &mut self,
        parent: usize,
        previous: Option<usize>,
        depth: usize,
    ) -> Result<usize, Stop> {
        self.tokens.expect(b'"')?;
        let view = self.tokens.rest();
        let (mut last, mut rest, mut lines) = (previous, view, 0);
        let mut next = Some((view, 0));
        while let Some((member, lines_before)) = next {
            let (field, key) = self.fields.likely(parent, last);
            let Some(value) = key.strip(member) else { break };
            self.fields.arrive(field);
            let Ok(length) = tokens::scalar_length(value, false) else {
                self.tokens.pass(view.len() - value.len(), lines + lines_before);
                return self.value(field, depth).map(|()| field);
            };
            self.fields.offer(field, &value[..length]);
            (last, rest, lines) = (Some(field), &value[length..], lines + lines_before);
            next = tokens::strip_comma(rest);
        }
        let length = view.len() - rest.len();
        self.tokens.pass(length, lines);
        match last {
            Some(field) if length > 0 => Ok(field),
            _ => self.unlikely_member(parent, previous, depth),
        }
    }

    fn unlikely_member(
        &mut self,
        parent: usize,
        previous: Option<usize>,
        depth: usize,
    ) -> Result<usize, Stop> {
        let mut field = ROOT;
        self.tokens.scalar(|key| field = self.fields.look_up(parent, previous, key))?;
        self.tokens.expect(b':')?;
        self.tokens.skip();
        self.fields.arrive(field);
        self.value(field, depth).map(|()| field)
    }

    fn flaw(&self, stop: Stop) -> Flaw {
        let line = units::count(self.tokens.line);
        match stop {
            Stop::End => Flaw::incomplete(format!("cut short inside a JSON value, at line {line}")),
            Stop::Unexpected => Flaw::wrong_format(format!("is not valid JSON at line {line}"))
                .quoting(self.tokens.rest()),
            Stop::SpansLines => Flaw::wrong_format(format!(
                "the record on line {line} doesn't end there, as JSON Lines requires \
                 (if it is indented JSON: --format json)"
            )),
            Stop::TooDeep => Flaw::incomplete(format!(
                "nests deeper than the limit of {} levels, at line {line}",
                units::count(DEEPEST as u64)
            )),
            Stop::TooLong => Flaw::incomplete(format!(
                "has a value longer than the limit of {} MiB, at line {line}",
                WIDEST >> 20
            )),
        }
    }
}
