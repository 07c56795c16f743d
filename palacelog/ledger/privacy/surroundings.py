"""Secrets that are known by what surrounds them: a URL, a header, a command or a call."""

import re
from collections.abc import Callable, Iterator

from palacelog.ledger.privacy.names import meaning
from palacelog.ledger.privacy.rules import Judge, Rule, Span, before, compiled
from palacelog.ledger.privacy.values import (
    VALUE,
    is_literal,
    is_placeholder,
    is_prose_word,
    is_variable,
    looks_like_key,
    looks_like_password,
    looks_random,
)

# URLs, connection strings and headers.

_AUTHORIZATION = r"""(?ix)
    authorization \\?["']? \]? [ ]?[:=,][ ]? \\?["'`]?
    (?P<scheme> (?: bearer | basic | token | bot | api-?key | negotiate | ntlm | key | ssws
                 | splunk | \w{1,12}-(?:key|token) ) [ ]++ )?
    (?P<value> [\w+/~-]{6,}+ (?: [.:|][\w+/~-]++ )*+ ={0,2}+ )
"""
_BEARER = r"""(?ix)
    bearer [ ]++ (?! https?:// ) (?P<value> [\w+/~-]++ (?: [.:|][\w+/~-]++ )*+ ={0,2}+ )
"""
_URL_PASSWORD = r"""(?x)
    :// [^\s:/?\#"'<>\[\]`]{0,100}+ :
    (?! \d++ [?\#,] )                             # a port
    (?P<value> [^\s/"'<>`\\]{1,300} ) @ (?= [\w\[$/{<] )
"""
_WEBHOOK = r"""(?x)
    :// (?: hooks\.slack\.com/(?:services|workflows|triggers)/
          | discord(?:app)?\.com/api/webhooks/
          | hooks\.zapier\.com/hooks/catch/
          | [\w-]{1,60}+\.webhook\.office\.com/webhookb2/
          | api\.telegram\.org/bot (?=\d) )
    (?P<value> [\w:@-]{8,}+ (?: /[\w-]++ ){0,3} /[\w-]{20,}+ | \d++/\w{6,8}+\b | \d++:[\w-]{30,}+ )
"""
_URL_KEY = r"(?<!ssh) :// (?P<value> [\w-]{20,200}+ ) :? (?: x-oauth-basic )? @"
_URL_PARAMETER = r"""(?ix)
    (?: (?<=[?&;]) (?: sig | key | code | appid | hmac ) | signature (?<=[?&-]signature) )
    = (?P<value> [\w%+/=.~-]++ )
"""
_NAMED_AFTERWARDS = r"""(?ix)
    value" : \s*+ " (?P<value> [^"\n]{3,300}+ ) " , \s*+
    (?: "\w++" : \s*+ [^,{}\n]{1,80}+ , \s*+ ){0,3}?
    "(?: name | key )" : \s*+ " (?P<name> [^"\n]{1,200}+ ) "
"""
_GO_DSN = r"@ (?: tcp | unix ) \("
_ORACLE = r"""(?x)
    (?: (?: sqlplus | expdp | impdp | sqlldr | rman[ ]target ) (?: [ ]-\w++ )*+ [ ] | oracle:thin: )
    ["']? [\w=]{1,40}+ / "? (?P<value> [^\s@"']++ )
"""
_PGPASS = r"""(?mx)
    : (?: 543\d | 6432 | \* ) : [\w*-]{1,63}+ : [\w*.@-]{1,63}+ :
    (?P<value> [^\s"']++ ) (?= ["'] | \r?$ )
"""
_COOKIES = r"""(?ix)
    (?: cookies? ["']? \]? [ ]? [:=, ] [ ]? | -b [ ] ) ["'{]{0,2}
    (?P<cookies> [\w.-]++ ["']? [=:] [^\n]{1,2000} )
"""
_COOKIE = r"""(?<![\w.-]) [\w.-]++ (?: = | ["']:[ ]?["'] ) (?P<value> [\w%+/=.~:|-]++ )"""
_SESSION_COOKIE = r"""(?x)
    (?: SESSID | SESSIONID | connect\.sid | _session ) [=\t]
    (?P<value> [\w%+/=.~:-]++ )
"""

# Commands and statements.

_OPTIONS = r"(?: [^\n|;&] | (?<=\\)\n ){0,200}? (?<=\s)"
_USER = r"""["']? [^\s:"']{0,100}+ : (?P<value> [^\s"'`\\]++ )"""
# (programs, what stands between one and its password)
_COMMANDS = (
    ("mysql|mariadb|7z |7za |rar ", rf"{_OPTIONS} -p"),
    ("sshpass|mongo|cqlsh|cypher-shell| login |rdesktop|evil-winrm", rf"{_OPTIONS} -p [ ]?"),
    ("sqlcmd|bcp |isql|ipmitool|mosquitto_|zip ", rf"{_OPTIONS} -P [ ]?"),
    ("redis-cli|valkey-cli", rf"{_OPTIONS} (?: -a | AUTH ) [ ]"),
    ("ldap|-generic-password|-internet-password", rf"{_OPTIONS} -w [ ]"),
    ("snmp-server community ", ""),
    ("ssh-keygen", rf"{_OPTIONS} -[NP] [ ]"),
    ("openssl enc|openssl aes|nuget push", rf"{_OPTIONS} -k [ ]"),
    ("snmpwalk|snmpget", rf"{_OPTIONS} -[cAX] [ ]"),
    ("smbclient|rpcclient", rf"{_OPTIONS} -U [ ]? [^\s%]{{1,60}}+ %"),
    ("lftp", rf"{_OPTIONS} -u [ ] [^\s,]{{1,60}}+ ,"),
    ("freerdp|cmdkey|signtool|schtasks", rf"{_OPTIONS} / (?: p | pass | rp ) [: ]"),
    ("net use ", rf"{_OPTIONS} /user: \S++ [ ] (?!/)"),
    ("net user ", r"\S++ [ ] (?= \S++ [ ] / )"),
    ("nmcli|mysqladmin", rf"{_OPTIONS} (?: password | wifi-sec\.psk ) [ ]"),
    ("htpasswd -", r"(?= [a-zA-Z]*b ) (?: \w*n\w* | \w++ [ ] \S++ ) [ ] \S++ [ ]"),
    ("rabbitmqctl ", r"(?: add_user | change_password ) [ ] \S++ [ ]"),
    ("wpa_passphrase ", r"""(?: "[^"\n]{1,40}+" | \S++ ) [ ]"""),
    ("convertto-securestring ", r"""(?: -\w++ [ ] ){0,3} (?=["'])"""),
    ("pass:", r"(?: (?<=in[ ]pass:) | (?<=out[ ]pass:) | (?<=pass[ ]pass:) | (?<=word[ ]pass:) )"),
    ("identified ", r"""(?i: (?: with [ ] \w{1,40} [ ] )? by ) [ ] (?= ' | (?<=BY[ ]) ["\w] )"""),
)
_CURL_USER = (
    rf"curl [ ] {_OPTIONS} (?: -[a-zA-Z]{{0,3}}[uU] [ ]? | --(?:proxy-)?user [ =] ) {_USER}"
)
_HTTPIE_USER = rf"https? [ ] {_OPTIONS} (?: -a | --auth ) [ =] {_USER}"
_SQL_PASSWORD = r"""(?x)
    (?: PASSWORD (?<=[ ]PASSWORD)
      | (?i: password (?: (?<=with[ ]password) | (?<=ted[ ]password) ) ) )
    [ ] ' (?P<value> [^'\s]++ ) '
"""
_REDIS_AUTH = r"""(?mx)
    (?: ^ | (?<=>[ ]) | (?<=") ) (?i:auth) [ ] (?: \w++ [ ] )? (?P<value> [^\s"]++ ) (?= " | \r?$ )
"""
# Any program that is given a user and then a password.
_USER_FLAG = rf"""
    (?<=[ ]) (?: -[uU] | --user (?:name)? | --auth | --basic-auth ) [ =] ["']? [\w.@\\-]{{1,60}}+
    (?: : | ["']? [ ] -[pP] [ ]? ) {VALUE}
"""
_ROUTER = r"(?: secret | password ) [ ] [057] [ ] (?P<value> \S++ )"
_MAIL_RELAY = r"\]: (?: 587 | 465 | 25 ) [ \t]++ [\w.@+-]{1,100}+ : (?P<value> [^\s\"]++ )"
_WIFI_CODE = r"WIFI: [^\n]{0,100}? ;P: (?P<value> [^;\n]{1,100}+ ) ;"
_SEED_PHRASE = r"""(?x)
    (?i: mnemonic | seed[ _]?phrase | recovery[ _]?phrase ) ["']? (?: [ ]is | [ ]?[:=] ) :?
    \s*+ ["'`]? (?P<value> [a-z]{3,8}+
        (?: [ ] (?! (?: the | and | for | that | with ) \b ) [a-z]{3,8}+ ){11,23}+ )
"""
_VAULT_LOGIN = r"vault [ ] login [ ] (?P<value> [\w.-]++ )"
_SECRET_LITERAL = rf"""--from-literal [= ] ["']? [\w.-]++ = {VALUE}"""
_PIPED = rf"""
    (?: echo | printf ) [ ] (?: -[ne] [ ] )? {VALUE} ["']? [ ]? \| [ ]?
    (?: sudo [ ] -S | (?: sudo [ ] )? (?P<with_user> chpasswd ) | kinit
      | [^\n|]{{0,100}}? (?: --(?:password-)?stdin | --with-token | secret[ ](?:create|put|set) ) )
"""

# Calls that take a password by position.

_ARGUMENT = (
    r"""(?: "[^"\n]{0,200}+" | '[^'\n]{0,200}+' | [\w.$]{1,60}+ | \{[^{}\n]{0,100}+\} ) ,\s*+"""
)
# (functions, how many arguments come before the password)
_CALLS = (
    ("login(|auth(|auth=(|auth = (|authenticate(|credential(|credentials(|authentication(", 1),
    ("auth: [|auth = [|creds = (|credentials = (|credentials=(|auth: (", 1),
    ("wifi.begin(|userpassword(|simple_bind_s(|pw_set(|jwt.sign(|jwt.verify(|jwt.encode(", 1),
    ("getconnection(|mysqli(|mysqli_connect(|mysql_connect(|pdo(|ldap_bind(|.connect(", 2),
    ("fernet(|hmac.new(|hashpw(|bcrypt.hash(|secretkeyspec(|aes.new(|stripe(|resend(", 0),
)


def _value(kind: str, is_secret: Callable[[str], bool] = is_literal) -> Judge:
    def judge(match: re.Match[str]) -> Iterator[Span]:
        if is_secret(match["value"]):
            yield *match.span("value"), kind

    return judge


def _is_filled_in(value: str) -> bool:
    return not is_placeholder(value)


def _is_argument(value: str) -> bool:
    return is_literal(value) and value[0] != "-" and not (value.isupper() and is_variable(value))


def _is_mixed_argument(value: str) -> bool:
    return looks_like_password(value) and not compiled(r"[/:]").search(value)


def _command_password(match: re.Match[str]) -> Iterator[Span]:
    value = match["value"]
    is_other = is_prose_word(value) or compiled(r"[\d.:]{1,5} | [\d.]+:[\d:]+").fullmatch(value)
    if _is_argument(value) and (match["quote"] or not is_other):
        yield *match.span("value"), "password"


def _credential(match: re.Match[str]) -> Iterator[Span]:
    """What follows Bearer or Basic, unless it is the next word of a sentence or a variable."""
    value = match["value"]
    sign = r"[\d=] | [a-z][A-Z].?[A-Z]" if match.groupdict().get("scheme") else r"^(?=.{20}).*\d"
    if (looks_random(value) or compiled(sign).search(value)) and not (
        is_placeholder(value) or value == "base64"
    ):
        yield *match.span("value"), "token"


def _dsn_password(match: re.Match[str]) -> Iterator[Span]:
    lead = before(match, 100)
    found = compiled(r"""(?<![\w-]) [\w-]++ : ( [^\s"'`]++ ) $""").search(lead)
    if found and is_literal(found[1]):
        yield match.start() - len(found[1]), match.start(), "password"


def _cookies(match: re.Match[str]) -> Iterator[Span]:
    for cookie in compiled(_COOKIE).finditer(match.string, *match.span("cookies")):
        if looks_like_key(cookie["value"]):
            yield *cookie.span("value"), "token"


def _piped_password(match: re.Match[str]) -> Iterator[Span]:
    value = match["value"].partition(":")[2] if match["with_user"] else match["value"]
    if _is_argument(value) and ("git " not in match[0]):
        yield match.end("value") - len(value), match.end("value"), "password"


def _named_afterwards(match: re.Match[str]) -> Iterator[Span]:
    kind, proof = meaning(match["name"])
    if kind and (looks_like_password if proof else looks_like_key)(match["value"]):
        yield *match.span("value"), kind


def _secret_literal(match: re.Match[str]) -> Iterator[Span]:
    if "create secret" in before(match) and looks_like_password(match["value"]):
        yield *match.span("value"), "secret"


def _call_password(match: re.Match[str]) -> Iterator[Span]:
    value = match["value"]
    is_word = value.isalpha() and len(value) >= 8 and not is_prose_word(value)
    is_phrase = "-" in value and value.replace("-", "").isalpha() and len(value) >= 12
    if looks_like_password(value) or ((is_word or is_phrase) and is_literal(value)):
        yield *match.span("value"), "password"


def _after(cues: str, pattern: str, judge: Judge) -> Iterator[Rule]:
    """Yield a rule for each cue, whose pattern starts behind it."""
    for cue in cues.split("|"):
        yield cue, f".{{{len(cue)}}} {pattern}", judge


RULES: tuple[Rule, ...] = (
    ("://", _URL_PASSWORD, _value("password", _is_filled_in)),
    ("://", _WEBHOOK, _value("webhook")),
    ("://", _URL_KEY, _value("token", looks_like_key)),
    ("sig=|key=|code=|appid=|hmac=|signature=", _URL_PARAMETER, _value("token", looks_like_key)),
    ("@tcp(|@unix(", _GO_DSN, _dsn_password),
    ("sqlplus|expdp|impdp|sqlldr|rman target|oracle:thin", _ORACLE, _value("password")),
    (":543|:6432|:*:", _PGPASS, _value("password")),
    ("authorization", _AUTHORIZATION, _credential),
    ("bearer ", _BEARER, _credential),
    ("cookie|-b ", _COOKIES, _cookies),
    ("sessid|sessionid|connect.sid|_session=", _SESSION_COOKIE, _value("token", looks_like_key)),
    ("curl ", _CURL_USER, _value("password", _is_filled_in)),
    ("http |https ", _HTTPIE_USER, _value("password")),
    ("password '", _SQL_PASSWORD, _value("password", _is_filled_in)),
    ("-u |--user|--auth|--basic-auth", _USER_FLAG, _value("password", _is_mixed_argument)),
    ("secret |password ", _ROUTER, _value("password", looks_like_password)),
    ('value":', _NAMED_AFTERWARDS, _named_afterwards),
    ("]:587|]:465|]:25", _MAIL_RELAY, _value("password")),
    ("wifi:", _WIFI_CODE, _value("password")),
    ("mnemonic|seed|recovery", _SEED_PHRASE, _value("secret")),
    ("auth ", _REDIS_AUTH, _value("password", looks_like_password)),
    ("vault login ", _VAULT_LOGIN, _value("token", looks_like_key)),
    ("--from-literal", _SECRET_LITERAL, _secret_literal),
    ("echo |printf ", _PIPED, _piped_password),
    *(
        rule
        for programs, between in _COMMANDS
        for rule in _after(programs, between + VALUE, _command_password)
    ),
    *(
        rule
        for functions, position in _CALLS
        for rule in _after(
            functions,
            rf"""\s*+ (?: {_ARGUMENT} ){{{position}}} b? (?=["']) {VALUE}""",
            _call_password,
        )
    ),
)
