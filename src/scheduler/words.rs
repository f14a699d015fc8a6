//! Splits shell text into words and operators, expanding what can be known without running it.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::{DateTime, datetime};

/// Stands in a word for text that only running the command would tell. No real argument holds it.
pub const UNKNOWN: &str = "\0";
/// What `$(date +...)` is taken to print, so that a dated file name still looks like one.
const SOME_DAY: DateTime = datetime(2020, 12, 28, 10, 20, 30, 0);
/// Linux's limit for one argument. It stops variables that double each other.
const LONGEST_WORD: usize = 128 * 1024;
const OPERATORS: [&str; 20] = [
    "&>>", "<<<", "<<-", "&&", "||", "|&", "&>", ">>", ">&", ">|", "<<", "<&", ";;", ";", "&", "|",
    "(", ")", ">", "<",
];

pub type Variables = BTreeMap<String, String>;

pub enum Token {
    /// One word as written. An unquoted variable can make it several, or none.
    Words(Vec<String>),
    Assignment(String, String),
    /// A newline is `;`.
    Operator(&'static str),
}

pub struct Lexer<'a> {
    text: &'a str,
    rest: &'a str,
    /// The words that end the here-documents begun on this line.
    pub here_documents: Vec<String>,
    /// The text ended inside quotes or brackets.
    pub cut_short: bool,
}

pub fn is_known(path: &Path) -> bool {
    !path.to_string_lossy().contains(UNKNOWN)
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_character)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer { text, rest: text, here_documents: Vec::new(), cut_short: false }
    }

    /// The next token and its offset. Only before a command's name can a word be an assignment.
    pub fn next(&mut self, variables: &Variables, at_start: bool) -> Option<(usize, Token)> {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
        let offset = self.text.len() - self.rest.len();
        if self.rest.is_empty() {
            return None;
        }
        if self.eat("\n") {
            self.skip_here_documents();
            return Some((offset, Token::Operator(";")));
        }
        if self.rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['>', '<']) {
            self.take_while(|c| c.is_ascii_digit());
        }
        if let Some(operator) = OPERATORS.into_iter().find(|operator| self.eat(operator)) {
            return Some((offset, Token::Operator(operator)));
        }
        let after_name = self.rest.trim_start_matches(is_name_character);
        let name = &self.rest[..self.rest.len() - after_name.len()];
        if let Some(value) = after_name.strip_prefix('=').filter(|_| at_start && is_name(name)) {
            self.rest = value;
            return Some((
                offset,
                Token::Assignment(name.to_owned(), self.word(variables).join(" ")),
            ));
        }
        Some((offset, Token::Words(self.word(variables))))
    }

    fn word(&mut self, variables: &Variables) -> Vec<String> {
        let ends_word = |c: char| " \t\n;&|()<>".contains(c);
        let mut words = Vec::new();
        let mut word: Option<String> = None;
        if self.eat("~") {
            let is_home = self.rest.chars().next().is_none_or(|c| c == '/' || ends_word(c));
            word = Some(if is_home { lookup("HOME", variables) } else { UNKNOWN }.to_owned());
        }
        while let Some(c) = self.rest.chars().next().filter(|&c| !ends_word(c)) {
            self.take();
            match c {
                '\'' => {
                    word.get_or_insert_default().push_str(self.take_while(|c| c != '\''));
                    self.cut_short |= !self.eat("'");
                }
                '"' => self.double_quoted(word.get_or_insert_default(), variables),
                '\\' => word.get_or_insert_default().extend(self.take().filter(|&c| c != '\n')),
                '$' | '`' => {
                    for (index, piece) in self.expansion(c, variables).split(' ').enumerate() {
                        words.extend(word.take_if(|_| index > 0));
                        if !piece.is_empty() {
                            word.get_or_insert_default().push_str(piece);
                        }
                    }
                }
                _ => word.get_or_insert_default().push(c),
            }
        }
        words.extend(word);
        words
    }

    fn double_quoted(&mut self, word: &mut String, variables: &Variables) {
        loop {
            match self.take() {
                Some('"') => return,
                Some('\\') if self.rest.starts_with(['"', '\\', '$', '`']) => {
                    word.extend(self.take())
                }
                Some(c @ ('$' | '`')) => word.push_str(&self.expansion(c, variables)),
                Some(c) => word.push(c),
                None => return self.cut_short = true,
            }
        }
    }

    fn expansion(&mut self, opener: char, variables: &Variables) -> String {
        if opener == '`' {
            substitution(self.enclosed('`', '`'))
        } else if self.eat("(") {
            substitution(self.enclosed('(', ')'))
        } else if self.eat("{") {
            lookup(self.enclosed('{', '}'), variables).to_owned()
        } else if self.rest.starts_with(|c| is_name_character(c) || "?@*#$!'".contains(c)) {
            lookup(self.take_while(is_name_character), variables).to_owned()
        } else {
            "$".to_owned()
        }
    }

    /// The text up to the bracket that closes one just read.
    fn enclosed(&mut self, open: char, close: char) -> &'a str {
        let (mut depth, mut quote, mut escaped) = (1, None, false);
        let inside = self.take_while(|c| {
            match quote {
                _ if std::mem::take(&mut escaped) => {}
                None | Some('"') if c == '\\' => escaped = true,
                Some(closing) => quote = quote.filter(|_| c != closing),
                None if c == '\'' || c == '"' => quote = Some(c),
                None if c == close => depth -= 1,
                None if c == open => depth += 1,
                None => {}
            }
            depth > 0
        });
        self.cut_short |= self.take().is_none();
        inside
    }

    fn skip_here_documents(&mut self) {
        for end in std::mem::take(&mut self.here_documents) {
            while self.take_while(|c| c != '\n').trim() != end && self.eat("\n") {}
        }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn take_while(&mut self, mut wanted: impl FnMut(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }
}

pub fn lookup<'a>(name: &str, variables: &'a Variables) -> &'a str {
    variables.get(name).filter(|value| value.len() < LONGEST_WORD).map_or(UNKNOWN, String::as_str)
}

fn substitution(command: &str) -> String {
    let printed = || {
        let words = shell_words::split(command).ok()?;
        let (program, arguments) = words.split_first()?;
        let format = arguments.iter().find_map(|word| match word.as_str() {
            "-I" | "--iso-8601" => Some("%F"),
            _ => word.strip_prefix('+'),
        });
        let format = format.filter(|_| program == "date" || program.ends_with("/date"))?;
        let day = SOME_DAY.to_zoned_datetime(jiff::tz::TimeZone::UTC).ok()?;
        jiff::fmt::strtime::format(format, &day).ok()
    };
    printed().unwrap_or(UNKNOWN.to_owned())
}
