from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from palacelog.ledger.privacy.filter import PrivacyFilter
from tests.support import bytes_of


def noise(length, alphabet="aB3dE6gH9jK2mN5pQ8sT1vW4yZ7"):
    """Keys are put together at run time, so that secret scanners find none in this file."""
    return "".join(alphabet[index * 7 % len(alphabet)] for index in range(length))


def pem(label, separator="\n"):
    lines = [f"-----BEGIN {label}-----", noise(64), noise(64), "Qw==", f"-----END {label}-----"]
    return separator.join(lines)


def clean(text, *, document=False, allow=()):
    return PrivacyFilter(allow).clean(text, Counter(), document=document)


either_mode = pytest.mark.parametrize("document", [False, True])


@either_mode
@pytest.mark.parametrize(
    "span",
    [
        "<private>x</private>",
        "<PRIVATE>x</Private>",
        "< private >x< / private >",
        '<private reason="health">x</private>',
        "<private note>x</private>",
        "<private>x<private>y</private>z</private>",
        "<private>x<Private>y</private>z</private>",
        "<private>x<\\/private>",
        "<private>Key<Private> x</private>",
        "<private>`x` and ` y</private>",
        "<private>close with `</private>` x</private>",
        "<private>open with `<private>` or `a <private>` x</private>",
        "<pri<private>x</private>vate>y</private>",
    ],
)
def test_a_private_span_goes_without_a_marker(span, document):
    assert clean(span, document=document) == ""
    assert clean(f"before{span} after", document=document) == "before after"


@either_mode
@pytest.mark.parametrize(
    "inside",
    [
        "```\nhidden\n```",
        "```\nhidden",
        "```\n</private>\n```\nhidden",
        "```\n<private>\n```\nhidden",
        "```\n<private>a</private>\n```\nhidden",
    ],
)
def test_fences_inside_a_private_span_expose_neither_it_nor_the_next(inside, document):
    code = "```\ncode\n```\n"
    text = f"start\n<private>\n{inside}\n</private>\n{code}<private>hidden</private>\n{code}"
    cleaned = clean(text, document=document)
    assert cleaned.startswith("start")
    assert "hidden" not in cleaned


@either_mode
@pytest.mark.parametrize(
    "text",
    [
        "a ` b <private>hidden</private> c",
        "it`s <private>hidden</private> isn`t it",
        "press ` then <private>hidden</private> then ` again",
        "a `b <private>hidden</private> then `-x`",
        "a `b <private>hidden` hidden</private>",
        "a `b\n<private>hidden</private>\nc` d",
        "`a`<private>`hidden`</private>`b`",
        "```\n<private>hidden</private>",
    ],
)
def test_stray_backticks_fail_towards_hiding(text, document):
    assert "hidden" not in clean(text, document=document)


def test_an_unclosed_tag_hides_the_rest_of_a_message_but_is_literal_in_a_file():
    text = "keep <private>the rest\nof it"
    assert clean(text) == "keep "
    assert clean(text, document=True) == text
    assert clean("a<private>b<private>c</private>d") == "a"


@either_mode
@pytest.mark.parametrize(
    "text",
    [
        "Wrap it in `<private>` tags.",
        "Open with `<private>`.\n\nMore prose.\n\nClose with `</private>`.",
        "Write `<private>like this</private>` or ``a `<private>` b``.",
        "A stray ` and the `<private>` tag.",
        "Use `<private>` first and </private> last.",
        '```python\nTAG = "<private>"\n```\nThat is the tag.',
        "fn sign(key: Key<Private>) -> Foo<Private> { make::<Private>() }",
        "ssh -i <private key> host, or <private-key>, or <private/>, or <privateer>",
    ],
)
def test_a_quoted_tag_or_a_lookalike_is_literal(text, document):
    assert clean(text, document=document) == text


def test_a_fenced_span_is_an_example_in_a_file_and_private_in_a_message():
    text = "Like so:\n\n```\npin <private>1234</private>\n```\n"
    assert clean(text, document=True) == text
    assert clean(f"The <private> tag.\n{text}", document=True) == f"The <private> tag.\n{text}"
    assert clean(text) == "Like so:\n\n```\npin \n```\n"


def test_a_mention_does_not_join_a_later_span():
    assert clean("Key<Private> `<private>` a <private>b</private> c").endswith("` a  c")


KEYS = [
    ("api key", "sk-" + noise(48)),
    ("api key", "sk-" + "proj-" + noise(30) + "_-" + noise(30)),
    ("api key", "sk-" + "ant-api03-" + noise(90)),
    ("api key", "AKIA" + noise(16, "ABCDEFGH234")),
    ("api key", "AIza" + noise(35)),
    ("api key", "sk_" + "live_" + noise(24)),
    ("api key", "SG." + noise(22) + "." + noise(43)),
    ("token", "ghp_" + noise(36)),
    ("token", "github_" + "pat_" + noise(22) + "_" + noise(59)),
    ("token", "glpat-" + noise(20)),
    ("token", "xoxb-" + "1234567890-" + noise(24)),
    ("token", "hf_" + noise(34)),
    ("token", "npm_" + noise(36)),
    ("token", "pypi-" + "AgE" + noise(70)),
    ("token", ".".join(["eyJ" + noise(17), "eyJ" + noise(40), noise(43)])),
    ("private key", pem("PRIVATE KEY")),
    ("private key", pem("OPENSSH PRIVATE KEY", "\\n")),
    ("private key", pem("EC PRIVATE KEY", '\\n"\n    "')),
    ("private key", pem("RSA PRIVATE KEY", "\n    12\t")),
    ("private key", pem("RSA PRIVATE KEY")[:130]),
]


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=range(len(KEYS)))
@pytest.mark.parametrize("frame", ["İ use {} now.", "API_KEY={}", '{{"a": "b\\n{}"}}'])
def test_a_key_is_known_by_its_shape_and_counted_once(kind, key, frame):
    removed = Counter()
    assert PrivacyFilter().clean(frame.format(key), removed) == frame.format(f"[REDACTED:{kind}]")
    assert removed == {kind: 1}


@pytest.mark.parametrize(
    ("frame", "value", "kind"),
    [
        ("DB_PASSWORD=§", "hunter2", "password"),
        ("export PGPASSWORD=§ && psql", "swordfish", "password"),
        ("A=1\\nDB_PASS=§\\nB=2", "a&b#c", "password"),
        ("Set `DB_PASSWORD=§` first.", "hunter2", "password"),
        ("PASSWORD='§'", "correct horse battery staple", "password"),
        ("db:\n  password: §\n", "swordfish", "password"),
        ("POSTGRES_PASSWORD: §", "mysecretpassword", "password"),
        ("[db]\npassword = §\n", "hunter2", "password"),
        ("**Password:** §", "Tr0ub4dor&3", "password"),
        ('connect(password="§")', "swordfish", "password"),
        ('user, password = "kai", "§"', "swordfish", "password"),
        ('f(\n  user, password="§", host="db")', "swordfish", "password"),
        ("  POSTGRES_PASSWORD: § # local", "swordfish", "password"),
        ("DB_PASSWORD=§", "zażółć123", "password"),
        ("设置DB_PASSWORD=§，然后重启", "hunter2", "password"),
        ('password: str = "§"', "hunter2", "password"),
        ("config['password'] = '§'", "hunter2", "password"),
        ("'password' => '§',", "hunter2", "password"),
        ('{\\"password\\": \\"§\\"}', "hunter2", "password"),
        ("${DB_PASSWORD:-§}", "hunter2", "password"),
        ("<password>§</password>", "hunter2", "password"),
        ("Server=db;Pwd=§;User Id=sa", "swordfish", "password"),
        ("postgres://app:§@db:5432/app", "p@ss:w0rd", "password"),
        ("redis://:§@cache", "hunter2", "password"),
        ("login --password § --verbose", "swordfish", "password"),
        ("login --password=§", "hunter2", "password"),
        ("mysql -u root -p§ app", "hunter2", "password"),
        ("curl -s -u kai:§ localhost", "hunter2", "password"),
        ("CREATE USER kai IDENTIFIED BY '§';", "hunter2", "password"),
        ('{"api_key": "§"}', "abc123def", "api key"),
        ("X-Api-Key: §", noise(20), "api key"),
        ("aws_secret_access_key = §", noise(20) + "/" + noise(19), "api key"),
        ("MAPS_KEY=§", noise(32), "api key"),
        ("JWT_SECRET=§", "supersecret", "secret"),
        ("clientSecret: '§',", noise(24), "secret"),
        ("/callback?access_token=§&state=1", noise(24), "token"),
        ('token = "§"', noise(40, "0a1b2c3d4e5"), "token"),
        ("-H 'Authorization: Bearer §'", "abc123", "token"),
        ('"Authorization": "Basic §"', noise(18) + "==", "token"),
        ("send Bearer § along", noise(30), "token"),
        ("https://hooks.slack.com/services/§", "T01234567/B01234567/" + noise(24), "webhook"),
    ],
)
def test_a_literal_value_goes_and_its_name_stays(frame, value, kind):
    assert clean(frame.replace("§", value)) == frame.replace("§", f"[REDACTED:{kind}]")


ORDINARY = """\
password = get_password()
PASSWORD=get_password()
token = self.token
connect(password=password, api_key=key2, secret=client_secret)
password = password1
password = os.environ["DB_PASSWORD"]
const apiKey = process.env.API_KEY;
password: str
pass=1234 fail=0
password: contraseña
DB_PASSWORD=你的密码
user_pass = "%s:%s" % (user, password)
Client(api_key="wrong-api-key")
POSTGRES_PASSWORD: dbPassword
  password: newpassword,
password: SecretStr | None = None
  password: string;
max_tokens=100
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$(cat /run/secrets/db)
TOKEN=$TOKEN
password: ${{ secrets.PASSWORD }}
API_KEY=<your-key>
API_KEY=your-api-key-here
OPENAI_API_KEY=sk-...
GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
password = "********"
password: required
Password: at least 8 characters
The secret: practice.
"password": "Password"
"password": "Mot de passe"
"password": "Contraseña"
"confirmPassword": "Confirm your password"
API_KEY_HEADER = "X-Api-Key"
ACCESS_TOKEN = "access_token"
type = hide ? "password" : "text"
getpass("Password: ") or input("Name: ")
url = "?password=" + password + "&x"
if password == "":
PWD=/home/kai
private_key: ~/.ssh/id_ed25519
Use the --password flag, or --password PASSWORD, or --token instead.
Authorization: Bearer $TOKEN
Bearer authentication is required.
Bearer https://example.com/html/rfc6750
"generate-password": "^1.7.1",
spwd: 3.0-3.12
$password = $request->password;
'password' => $this->input('password'),
my $pass = $self->{pass};
passphrase: &lt;string&gt;
"V1Secret": ".models.v1_secret",
Culture=neutral, PublicKeyToken=0a1b2c3d4e5f6a7b
postgres://user:password@localhost/db
https://example.com:8080/a@b and ssh://git@example.com:22/repo
commit 3f786850e387550fdab836ed7e6dc881de23001b
"key": "123e4567-e89b-12d3-a456-426614174000"
pip install sk-learn-extras-for-everyone task-3f786850e387550fdab836ed
HEADER = "-----BEGIN PRIVATE KEY-----"; FOOTER = "-----END PRIVATE KEY-----"
"""


@pytest.mark.parametrize("text", [*ORDINARY.splitlines(), pem("CERTIFICATE"), pem("PUBLIC KEY")])
def test_ordinary_text_stays(text):
    assert clean(text) == text


def test_the_allowlist_takes_values_and_globs_but_never_spares_a_private_span():
    allow = ["a?[1]x", "sk_test_*", "dev*only*1"]
    for text in ["PASSWORD='a?[1]x'", "API_KEY=sk_test_" + noise(24), "PASSWORD=dev-only-1"]:
        assert clean(text) != text
        assert clean(text, allow=allow) == text
    assert clean("PASSWORD=dev-1", allow=allow) == "PASSWORD=[REDACTED:password]"
    assert clean("<private>a</private>", allow=["*"]) == ""


def test_counts_add_up_and_a_secret_in_a_private_span_is_not_counted():
    removed = Counter(private=1)
    text = "<private>PASSWORD=abc1<private>b</private></private> PASSWORD=abc2 PASSWORD=abc3"
    PrivacyFilter().clean(text, removed)
    assert removed == {"private": 2, "password": 2}


def test_a_file_keeps_its_line_numbers():
    text = f"a<private>\r\nb\r\n</private>c\n{pem('PRIVATE KEY')}\nd"
    assert clean(text, document=True) == "a\r\n\r\nc\n[REDACTED:private key]\n\n\n\n\nd"


def test_lone_surrogates_are_replaced_and_pairs_are_joined():
    assert clean("a\ud83db\udc00 \ud83d\ude00 \ud83d") == "a\ufffdb\ufffd 😀 \ufffd"


def test_tags_that_keep_forming_from_the_remains_are_all_removed():
    text = "<private>x</private>"
    for _ in range(30):
        text = f"<pri{text}vate>hidden</private>"
    cleaned = clean(text)
    assert "hidden" not in cleaned
    assert clean(cleaned) == cleaned


@pytest.mark.parametrize(
    "unit", ["`", "<private>", "<private ", "=", "a", "key=", "password=", "eyJ-", "://a:", "```\n"]
)
def test_long_repetitions_do_not_stall_the_filter(unit):
    text = "<private> " + unit * (100_000 // len(unit))
    assert clean(text, document=True).startswith("<private> ")


PIECES = [
    *["<private>", "</private>", "Key<Private>", "<pri", "vate>", "`", "\n```\n", "\n", "\r\n"],
    *["password", "API_KEY", "--token ", "Bearer ", "://a:", "@b", "=", ": ", '"', "'", "\\n", " "],
    *[
        "hunter2",
        noise(24),
        "ghp_" + noise(36),
        pem("PRIVATE KEY")[:60],
        "[REDACTED:token]",
        "\ud800",
    ],
]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25), st.booleans())
def test_cleaning_twice_changes_nothing_and_a_file_keeps_its_lines(pieces, document):
    text = "".join(pieces)
    once = clean(text, document=document)
    removed = Counter()
    assert PrivacyFilter().clean(once, removed, document=document) == once
    assert not removed
    assert once.encode().decode() == once
    if document:
        assert once.count("\n") == text.count("\n")


def test_files_named_inside_a_private_span_of_a_command_are_not_stored(session, home):
    session.prompt("Look at the notes.")
    session.tool("Bash", {"command": "cat <private>a.txt divorce.txt</private> open.txt"})
    stored = bytes_of(home)
    assert b"open.txt" in stored
    assert b"divorce" not in stored
