//! Secrets with no shape of their own, which are known by what stands before them.

use std::ops::Range;

use super::MASK;

/// How far to look for something that may turn out to be no secret. This keeps the work linear.
const SIGHT: usize = 2048;
const QUOTES: [char; 3] = ['"', '\'', '`'];
const BLANKS: [char; 2] = [' ', '\t'];

/// What follows a name in prose or in code, and is not its value.
const COMMON_WORDS: &str = "a an and any are argument arguments as at be but by can check do does empty \
    field flag flags for from has have header here how i if in instead into is isn't it it's its make \
    missing must no not of on only option options or parameter please required reset should so support \
    that the then there this to token tokens use value was we what when which why will with yes you your \
    await bool boolean bytes char false int new nil none null number optional self str string text true \
    undefined unknown u8 u32 u64 i32 i64 usize varchar";

const NO_SECRET_KEYS: &str =
    "PRIMARY_KEY FOREIGN_KEY SORT_KEY PARTITION_KEY CACHE_KEY STORAGE_KEY PUBLIC_KEY QUERY_KEY";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    /// Any word can be one.
    Password,
    /// These are long or odd, and their names have other meanings too.
    Token,
    Authorization,
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn in_sight(text: &str) -> &str {
    &text[..text.floor_char_boundary(SIGHT)]
}

/// The start of `text`, up to the first character that `ends` it.
fn until(text: &str, ends: impl Fn(char) -> bool) -> &str {
    &text[..text.find(ends).unwrap_or(text.len())]
}

/// The password in an address, if `text` begins at its `://`.
pub fn in_url(text: &str) -> Option<Range<usize>> {
    let rest = text.strip_prefix("://").or_else(|| text.strip_prefix(r":\/\/"))?;
    let start = text.len() - rest.len();
    let address = until(in_sight(rest), |c| c.is_whitespace() || c == '"');
    let user = until(address, |c| ":/?#[".contains(c));
    let Some(after) = address[user.len()..].strip_prefix(':') else {
        // A token can stand in for the user.
        let (token, _) = user.split_once('@')?;
        return (token.len() >= 20 && has_digit(token)).then(|| start..start + token.len());
    };
    let port = until(after, |c| "/?#,;'".contains(c));
    if port.bytes().all(|byte| byte.is_ascii_digit())
        && (1..=5).contains(&port.len())
        && !leads_to_host(after)
    {
        return None;
    }
    // People leave `@` and `/` unescaped. A title may have been cut before the `@`.
    let length = match after.find('@') {
        Some(first) => {
            // After what is clearly a host, an `@` belongs to the path: `host.org/@scope`.
            let is_host = until(&after[first..], |c| c == '/').contains(['.', ':']);
            let ends = |c| "?,'".contains(c) || is_host && c == '/';
            first + until(&after[first..], ends).rfind('@')?
        }
        None => after.strip_suffix('…')?.len(),
    };
    let start = start + user.len() + 1;
    (!is_placeholder(&after[..length])).then(|| start..start + length)
}

/// Whether what looked like a port goes on to an `@` as no path does: `2024/Secret@db`.
fn leads_to_host(after: &str) -> bool {
    after.split_once('@').is_some_and(|(start, _)| {
        !start.ends_with('/') && !start.contains(['=', '.']) && start.matches('/').count() <= 1
    })
}

/// The value of a secret's name, if `text` begins with that name.
pub fn after_name(before: &str, text: &str) -> Option<Range<usize>> {
    if before.ends_with(is_in_name) {
        return None;
    }
    let name = until(in_sight(text), |c| !is_in_name(c));
    let rest = &text[name.len()..];
    let value = match name {
        "" => None,
        "-u" | "--user" | "--proxy-user" if follows(before, "curl") || !follows(before, "git") => {
            login(rest.strip_prefix('=').or_else(|| after_blanks(rest))?)
        }
        // `curl -su`
        _ if name.starts_with('-')
            && !name.starts_with("--")
            && name.ends_with('u')
            && follows(before, "curl")
            && rest.starts_with(BLANKS) =>
        {
            login(after_blanks(rest)?)
        }
        _ if name.starts_with("-u") && follows(before, "curl") => login(&text[2..]),
        _ if name.starts_with("-p") && (follows(before, "mysql") || follows(before, "mariadb")) => {
            Some(argument(&text[2..]))
        }
        _ if is_password_flag(before, name) => Some(argument(after_blanks(rest)?)),
        // `aws configure set`, `npm config set`
        _ if rest.starts_with(BLANKS) && kind_of(before, name).is_some() && is_setting(before) => {
            Some(argument(after_blanks(rest)?))
        }
        _ if is_among(name, "cookie set-cookie") && rest.starts_with(": ") => {
            let cookies = until(&rest[2..], |c| c == '\n' || QUOTES.contains(&c));
            Some(cookies).filter(|cookies| until(cookies, char::is_whitespace).contains('='))
        }
        _ if before.ends_with('<') && rest.starts_with('>') => {
            let value = until(in_sight(&rest[1..]), |c| c == '<');
            let is_closed = rest[1 + value.len()..].starts_with("</");
            kind_of("", name).filter(|_| is_closed).map(|_| value)
        }
        _ if is_among(name, "bearer basic") => bare_token(name, after_blanks(rest)?),
        _ => value_of(before, name, rest),
    }?;
    let start = value.as_ptr() as usize - text.as_ptr() as usize;
    (!is_placeholder(value)).then(|| start..start + value.len())
}

/// Whether a word that begins with `program` stands shortly before, in the same command.
fn follows(before: &str, program: &str) -> bool {
    let recent = &before[before.floor_char_boundary(before.len().saturating_sub(240))..];
    let recent = recent.replace("\\\n", " ");
    let line = recent.rsplit(['\n', ';', '|', '&']).next().unwrap_or_default();
    line.split([' ', '`', '(', '"', '\''])
        .any(|word| word.starts_with(program) || word.rsplit('/').next() == Some(program))
}

fn is_setting(before: &str) -> bool {
    let words: Vec<_> = before.rsplit(' ').take(3).collect();
    matches!(words[..], [_, "set", "config" | "configure"])
}

/// Flags that take a password only in some programs.
fn is_password_flag(before: &str, flag: &str) -> bool {
    match flag {
        "-p" => {
            before.ends_with("sshpass ")
                || follows(before, "mongo") && !follows(before, "docker")
                || ["docker", "podman", "helm", "az"].iter().any(|it| follows(before, it))
                    && follows(before, "login")
        }
        "-a" => follows(before, "redis-cli"),
        "-pass" | "-passin" | "-passout" => follows(before, "openssl"),
        "-b" | "--body" => follows(before, "gh") && follows(before, "secret"),
        _ => false,
    }
}

fn argument(text: &str) -> &str {
    quoted(text).unwrap_or_else(|| word(text))
}

/// A command may go on in the next line.
fn after_blanks(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(BLANKS)?.trim_start_matches(BLANKS);
    Some(rest.strip_prefix("\\\n").map_or(rest, |rest| rest.trim_start_matches(BLANKS)))
}

/// As curl takes it. Docker's `-u 1000:1000` and `-u root:root` hold no password.
fn login(text: &str) -> Option<&str> {
    let (user, password) = word(in_sight(text.trim_start_matches(QUOTES))).split_once(':')?;
    let is_group = user == password || user.bytes().all(|byte| byte.is_ascii_digit());
    (!is_group && !password.starts_with("//")).then_some(password)
}

/// Outside a header, "bearer" and "basic" are usually words.
fn bare_token<'a>(scheme: &str, text: &'a str) -> Option<&'a str> {
    let is_in_token = |c| is_in_name(c) || "+/=~%|:".contains(c);
    let token = |text: &'a str| until(text, |c| !is_in_token(c)).trim_end_matches(['.', ':']);
    let seen = token(in_sight(text));
    let capitals = seen.bytes().filter(u8::is_ascii_uppercase).count();
    let is_mixed = capitals > 2 && seen.contains(char::is_lowercase);
    let is_token = match scheme.eq_ignore_ascii_case("basic") {
        true => {
            seen.len() >= 12
                && seen.len().is_multiple_of(4)
                && is_mixed
                && !seen.contains(['.', '-', '_'])
        }
        false => seen.len() >= 8 && (has_digit(seen) || is_mixed) || seen.len() >= 16,
    };
    is_token.then(|| token(text))
}

/// `DB_PASSWORD_ADMIN`, as opposed to a setting about passwords.
fn is_password_of(name: &str) -> bool {
    const ABOUT: &str = "length len min max file path url policy regex pattern reset required field \
        label expiry timeout rounds enabled strength prompt input error errors";
    name.split_once("PASSWORD_")
        .is_some_and(|(_, rest)| !rest.split('_').any(|it| is_among(it, ABOUT)))
}

fn kind_of(before: &str, name: &str) -> Option<Name> {
    const AFTERWORDS: &str = "prod production dev staging test confirm confirmation base value";
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    let name = (name.rsplit_once('_').filter(|(_, last)| is_among(last, AFTERWORDS)))
        .map_or(name, |(name, _)| name);
    let last = name.rsplit(['_', '-', '.']).next()?;
    let letters = name.replace(['_', '-'], "").to_ascii_lowercase();
    let ends_in = |words: &str| words.split(' ').any(|word| letters.ends_with(word));
    if ends_in("authorization") {
        Some(Name::Authorization)
    } else if ends_in("password passwd passphrase") || is_password_of(name) {
        Some(Name::Password)
    } else {
        let is_token = ends_in(
            "token secret apikey accesskey secretkey privatekey authkey accountkey appkey \
             encryptionkey signingkey masterkey licensekey",
        ) || is_among(last, "pass pwd pw auth")
            && !matches!(name, "PWD" | "--pass" | "--auth")
            || last == "KEY" && name != last && !is_among(name, NO_SECRET_KEYS)
            || is_among(name, "key sig") && before.ends_with(['?', '&'])
            || last == "key" && before.to_ascii_lowercase().ends_with("api ");
        is_token.then_some(Name::Token)
    }
}

fn value_of<'a>(before: &str, name: &str, rest: &'a str) -> Option<&'a str> {
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(12))..];
    let is_in_message = name == "token" && before.ends_with("xpected ");
    // "Forgot password: send an email", "Second pass: refactoring"
    let is_in_title = rest.starts_with(": ")
        && ["orgot ", "the ", "eset ", "hange ", "irst ", "econd "]
            .iter()
            .any(|it| before.ends_with(it));
    let kind = kind_of(before, name)?;
    // The name may be a key in JSON, an index, or bold.
    let sign = rest.trim_start_matches(['\\', '"', '\'', '`', ']', '*']).trim_start_matches(BLANKS);
    let assigned = [":=", "=>", "=", ":** ", ":"].iter().find_map(|mark| sign.strip_prefix(mark));
    let text = match assigned {
        Some(text) if text.starts_with(['=', ':']) => return None,
        Some(text) => text.trim_start_matches(BLANKS),
        None if name.starts_with("--") => {
            after_blanks(rest).filter(|text| !text.starts_with('-'))?
        }
        None => {
            let text = after_blanks(rest)?.strip_prefix("is ")?.trim_start_matches(QUOTES);
            let seen = word(in_sight(text));
            let is_odd = seen.len() >= 6 && has_digit(seen) && seen.contains(char::is_alphabetic);
            return is_odd.then(|| word(text));
        }
    };
    if kind == Name::Authorization {
        return in_header(text);
    }
    if let Some(value) = quoted(text).filter(|_| !is_in_message) {
        return Some(value);
    }
    let seen = word(in_sight(text));
    let is_tight = rest.starts_with('=') && rest.len() == text.len() + 1;
    // A capital word with a bracket in it is no call.
    let is_odd = is_tight
        && kind == Name::Password
        && seen.starts_with(char::is_uppercase)
        && !seen.contains(['.', '_', ':'])
        && !is_among(until(seen, |c| !c.is_alphabetic()), "String Field Column Some SecretStr");
    if is_in_message || is_placeholder(seen) || is_code(name, seen) && !is_odd {
        return None;
    }
    if is_tight {
        // `fp run` quotes a whole argument, which may have spaces in it.
        let argument = in_sight(text).split_once('\'').filter(|_| before.ends_with('\''));
        let argument = argument.map(|(value, _)| value).filter(|value| !value.contains('\n'));
        let is_keyword = is_among(seen, "true false null nil none undefined");
        return (!is_keyword).then(|| {
            argument.filter(|value| value.len() > seen.len()).unwrap_or_else(|| word(text))
        });
    }
    let is_plain = seen.chars().all(|c| c.is_alphabetic() || matches!(c, '_' | '-' | '\''));
    let after = &text[seen.len()..];
    let is_statement = is_plain && after.starts_with(';');
    let is_setting = name.contains(['_', '-']) || !name.contains(char::is_lowercase);
    let ends_line = after.is_empty() || after.starts_with(['\r', '\n']);
    let is_value = match kind {
        _ if is_in_title && is_plain && (!ends_line || kind != Name::Password) => false,
        Name::Password => true,
        _ if name == "auth" => !is_plain && seen.len() >= 6 && !seen.contains(['/', '.']),
        _ if !is_plain => seen.len() >= 6,
        _ if seen.len() >= 16 || name.starts_with("--") => true,
        _ if is_setting => ends_line || after.starts_with(BLANKS),
        // "Unexpected token: export"
        _ => ends_line && (seen.len() >= 8 || !name.eq_ignore_ascii_case("token")),
    };
    (is_value && !is_statement && !is_among(seen, COMMON_WORDS)).then(|| word(text))
}

fn in_header(text: &str) -> Option<&str> {
    let text = text.trim_start_matches('\\').trim_start_matches(QUOTES);
    let scheme = until(in_sight(text), |c| !c.is_ascii_alphabetic());
    if !is_among(scheme, "bearer basic token bot apikey negotiate") {
        return bare_token("bearer", text);
    }
    let text = after_blanks(&text[scheme.len()..])?;
    quoted(text).or_else(|| Some(word(text)).filter(|token| !is_among(token, COMMON_WORDS)))
}

/// What the quotes at the start of `text` hold; the rest of the line if they are not closed.
fn quoted(text: &str) -> Option<&str> {
    let quote = ["\"", "'", "`", "\\\""].into_iter().find(|quote| text.starts_with(quote))?;
    let inner = &text[quote.len()..];
    let mut is_escaped = false;
    let end = inner.char_indices().find(|&(at, c)| {
        let ends = c == '\n' || !is_escaped && inner[at..].starts_with(quote);
        is_escaped = !is_escaped && c == '\\';
        ends
    });
    Some(&inner[..end.map_or(inner.len(), |(at, _)| at)])
}

/// A value without quotes: up to a space, a closing quote or the next pair.
fn word(text: &str) -> &str {
    let ends = |&(at, c): &(usize, char)| {
        let rest = &text[at + c.len_utf8()..];
        let begins_pair = || {
            let name = until(rest, |c| !is_in_name(c));
            !name.is_empty() && rest[name.len()..].starts_with('=')
        };
        c.is_whitespace()
            || QUOTES.contains(&c) && !rest.starts_with(char::is_alphanumeric)
            || matches!(c, '&' | ';' | ',') && begins_pair()
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    text[..end].trim_end_matches([',', ';', '.', ')', ']', '}', '\\'])
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// `$TOKEN`, `${token}`, `<yours>` and the like say where a secret goes.
fn is_placeholder(value: &str) -> bool {
    let is_variable = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
            || name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    };
    !value.contains(char::is_alphanumeric)
        // Also as a `word`, which leaves out the bracket.
        || value.trim_end_matches(']') == MASK.trim_end_matches(']')
        || ["${", "$(", "{{"].iter().any(|start| value.starts_with(start))
        || value.starts_with('<') && value.ends_with('>')
        || value
            .strip_prefix(['$', '{'])
            .is_some_and(|name| is_variable(name.trim_end_matches('}')))
}

/// Whether a value without quotes is a type, a call, or a variable that is passed on.
fn is_code(name: &str, value: &str) -> bool {
    let value = value.trim_start_matches('&');
    let path = until(value, |c| !c.is_ascii_alphabetic() && !"_.:".contains(c));
    let rest = &value[path.len()..];
    let is_field = |(first, last): (&str, &str)| {
        is_among(first, "self this args config settings process.env env os")
            || kind_of("", last).is_some() && !last.is_empty() && first.len() > 2
    };
    match rest.strip_prefix(['(', '[', '<']) {
        Some(inside) => {
            !path.is_empty()
                && (!has_digit(inside)
                    || is_among(path, COMMON_WORDS)
                    || path.contains(['.', '_', ':'])
                    || inside.ends_with('>'))
        }
        None => {
            rest.is_empty()
                && (path == name || path == "str" || path.rsplit_once('.').is_some_and(is_field))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::base::mask::masked;

    #[test]
    fn passwords_are_masked_and_their_surroundings_stay() {
        // Each secret is between `«` and `»`.
        let cases = [
            "use postgres://admin:«s3cr@t/x»@db/prod, redis://:«pw»@cache:6379 or me@example.com",
            "https://me@example.com:«12345678»@host https://«0123456789abcdef01234»@github.com/a",
            "https://me:«p@ss»@npm.org/@scope/a, cut at mysql://root:«hunt»…",
            "password=«hunter» and PGPASSWORD=«a&b;c» psql, then DB_PASS=«x».",
            "?user=a&token=«abc»&page=2&key=«k1» Server=a;Pwd=«b»;Port=1",
            "DB_PASSWORD: \"«two \\\" words»\" and secret = '«x»' and env['API_KEY'] = `«y»`",
            r#"{"password":"«x»","clientSecret": "«y»"} "{\"api_key\": \"«z»\"}""#,
            "db:\n  password: «swordfish»\n  api_key: «abc»\n  token: «a1b2c3» # mine",
            "login --password «hunter» --api-key=«k» --token '«a b»' '--password=«c d»' -v",
            "curl -u me:«pw» -H 'Authorization: Bearer «abc»' -H \"X-Api-Key: «k123456»\"",
            "Authorization: Basic «dXNlcjpwYXNz» or bearer «a1b2c3d4e5» or Basic «dXNlcjpwYXNz»",
            "{\"Authorization\": \"token «abc»\"}",
            "my password is «hunter2», **Password:** «pässwörd» and API key: «abcd1234»",
            "DB_PASSWORD_ADMIN=«S3cret» STRIPE_KEY=«abc123» <password>«x y»</password> password=«Pass<word»",
            "mysql -u root -p«S3cret» db, postgres://admin:«2024/Secret»@db/x, Bearer «abcdefghijklmnop»",
            "export TOKEN=«abc»; curl -ume:«pw» --user=me:«pw» -H 'Cookie: «a=b; c=d»' github.com -u me:«pw»",
            "/usr/bin/mysql -h db \\\n  -p'«a b»'; sh -c 'mariadb -p«pw»'; redis-cli -a «pw» ping",
            "sshpass -p «pw» ssh -p 22 a; docker login -u me -p «pw»; mongosh -p «pw»",
            "openssl enc -pass «pass:pw»; gh secret set A --body '«a b»'",
            "SECRET_KEY_BASE=«x» password2=«$2b$10$x» secret=«supersecret» password=\"«cut off»",
        ];
        for case in cases {
            let parts = case.split(['«', '»']).enumerate();
            let wanted: String = parts.map(|(n, part)| [part, "[masked]"][n % 2]).collect();
            assert_eq!(masked(&case.replace(['«', '»'], "")), wanted);
            assert_eq!(masked(&wanted), wanted, "masking twice changes nothing");
        }
    }

    #[test]
    fn prose_and_code_are_left_alone() {
        for text in [
            "fix the password reset page; the password is wrong and the token: it expires",
            "add a --password flag, basic authentication, Basic TypeScript and bearer tokens",
            "the Authorization: Bearer header is missing. Unexpected token: '<'",
            "http://localhost:3000/@me ssh://git@github.com:22/a https://a.com/b:c@d http://[::1]:80",
            "fn login(password: &str, token: Option<String>, secret: Vec<u8>) password: string",
            "let token = lexer.next(); if password == other { Token::Word } token = next;",
            "connect(password=password, token=self.token, api_key=os.environ['K'], secret=None)",
            "PASSWORD=$DB_PASSWORD token: ${{ secrets.TOKEN }} postgres://a:${PW}@db password=<yours>",
            "Forgot password: send an email. Fix the password: validation fails\nSecond pass: refactoring",
            "auth: middleware\nauth: src/auth/login.ts\nUnexpected token: \"foo\"; git push -u origin:main",
            "PASSWORD_MIN_LENGTH=8 PRIMARY_KEY=id mkdir -pv a, mysql -p db, use <token> here",
            "docker run --name mongo -p 80:80 a; ls -a b; gh pr create --body text; cookie: it expires",
            "max_tokens=100 PWD=/home/me bypass=1 docker run -u 1000:1000 password=\"\" key=value",
        ] {
            assert_eq!(masked(text), text);
        }
    }

    #[test]
    fn a_commands_password_is_found_among_other_flags_and_settings() {
        for command in [
            "curl -su bob:hunter2 host",
            "deploy --password \\\n  hunter2",
            "aws configure set aws_secret_access_key hunter2",
            "npm config set //host/:_authToken hunter2",
        ] {
            assert_eq!(crate::base::mask::masked(command), command.replace("hunter2", "[masked]"));
        }
    }
}
