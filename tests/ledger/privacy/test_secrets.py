"""Places in which secrets appear, each beside ordinary text that looks much the same."""

import json

import pytest

from palacelog.ledger.privacy import secrets
from tests.ledger.privacy.test_filter import clean, noise

PASSWORD = "Maple7#road"
KEY = noise(32)

# § is a password, ¤ a key, and ⏎ a line break.
SECRETS = r"""
my password is §
The password for the staging box is now §.
I changed the root password to § yesterday
Your new password: `§`
Password (staging): §
password for admin -> §
log in with admin / §
login: admin, pass: §
user kai pass §
the credentials are kai:§
use password "§" when asked
pw is §
the passphrase I used was §
Enter password: §
Temporary password:⏎⏎§
the token is ¤
our API key for the sandbox is ¤, keep it safe
the key is ¤
rotate the client secret ¤ today
Licence key - ¤
Le mot de passe est §.
Mot de passe : §
La contraseña del servidor es §
Mein Datenbankpasswort ist §
Het wachtwoord is §
La password è §
Lösenordet är §
Şifrem §
пароль от базы — §
パスワードは§です
密码：§
管理员密码改成了§，请更新
비밀번호: §
Mật khẩu là §
كلمة المرور هي §
पासवर्ड § है
API-Schlüssel: ¤
токен бота ¤
{"senha": "§"}
CONTRASENA=§
DB_SENHA=§
sqlcmd -S db -U sa -P '§'
mariadb -uroot -p§
mongodump -u app -p § --db shop
az login --service-principal -u app -p § --tenant t
ldapsearch -x -D cn=admin -w § -b dc=corp
smbclient //nas/share -U kai%§
keytool -list -storepass § -keystore a.jks
htpasswd -bc .htpasswd kai §
7z a -p§ a.7z docs
zip -P § a.zip docs
net use Z: \\nas\share /user:kai §
net user kai § /add
echo '§' | sudo -S reboot
echo § | docker login -u kai --password-stdin
nmcli dev wifi connect Home password §
rabbitmqctl add_user kai §
ssh-keygen -t ed25519 -N '§'
openssl rsa -in a.pem -passin pass:§
http -a kai:§ localhost
wget --http-password=§ localhost
ngrok config add-authtoken ¤
vault login ¤
aws ssm put-parameter --name /prod/db/password --value §
gh secret set DEPLOY_TOKEN --body ¤
dotnet user-secrets set "Db:Password" "§"
setx API_KEY "¤"
AUTH §
- name: DB_PASSWORD⏎  value: §
{"name": "API_KEY", "value": "¤"}
ParameterKey=DBPassword,ParameterValue=§
apiVersion: v1⏎data:⏎  url: ¤⏎kind: Secret
kind: Secret⏎stringData:⏎  dsn: §
kubectl create secret generic a --from-literal=db=§
password: >-⏎  §
<key>Password</key>⏎<string>§</string>
<string name="maps_api_key">¤</string>
<ApiKey>¤</ApiKey>
<password><![CDATA[§]]></password>
<input type="password" value="§">
machine ftp.test⏎  login kai⏎  password §
*:5432:*:postgres:§
localhost:*:*:postgres:§
requirepass §
jdbc:oracle:thin:kai/§@db:1521:x
kai:§@tcp(db)/app
https://¤@o1.ingest.test/2
https://a.blob.test/b?sv=2024&sig=¤
Cookie: a=b; remember_web=¤
cookies={"sid": "¤"}
Ocp-Apim-Subscription-Key: ¤
Authorization: SSWS ¤
req.Header.Set("X-Api-Key", "¤")
props.put("password", "§");
os.getenv("DB_PASSWORD", "§")
const password = process.env.DB_PASSWORD || "§";
source.setPassword("§");
req.SetBasicAuth("kai", "§")
new mysqli("db", "root", "§", "app");
WiFi.begin("home", "§");
jwt.sign({ id }, "§")
password = SecretStr("§")
char password[] = "§";
const char* password = "§";
var password string = "§"
(setq smtp-password "§")
client = Stripe("¤")
| user | password |⏎|---|---|⏎| kai | § |
| Password | § |
 id | api_key⏎----+--------⏎  1 | ¤
USER     PASSWORD⏎kai      §
INSERT INTO users (name, password) VALUES ('a, b', '§');
use key-¤ for mail
12345678:AA¤x
anytool -u kai -p §
etcdctl --user root:§ get a
username admin secret 0 §
WIFI:T:WPA;S:home;P:§;;
#define MQTT_PASSWORD "§"
the recovery code is §
Use § as the password.
page.getByLabel('Password').fill('§')
if (password === "§") {
pymysql.connect("db", "root", "§")
auth: ['kai', '§']
[smtp.mail.test]:587 kai@mail.test:§
_auth=V2¤
"""

ORDINARY = """
the password is required
the token is expired
The password is incorrect.
The password is case-sensitive.
the password is optional, and the token is unavailable.
The password is different.
the password is plaintext
The password is hashed with argon2id.
the password is base64-encoded
The password is in config2.yaml
The password is `None`.
the password is stored as SHA-256
Change the password to something stronger.
The password must be 12 characters.
Password reset was fixed in 3f786850e387550fdab836ed7e6dc881de23001b
The token is read in commit 3f786850e387550fdab836ed7e6dc881de23001b
the cache key is 3f786850e387550fdab836ed7e6dc881de23001b
Send the password to kai2@corp.test
Pass `GIT_PROTOCOL=version=2` for v2 calls.
All tests pass on Python3.11
--- PASS: TestFetchV1Drains (0.00s)
pin 1234 is the clock
Das Passwort ist falsch.
密码使用 bcrypt 加密
пароль хранится в sha256
docker run -p 8080:80 mongo
docker run --name mongo -p 27017:27017 mongo
mysql -u root -p shop
mysql --port 3306
docker login -u kai -p $PASSWORD
redis-cli -a "$REDIS_PASSWORD"
echo "$TOKEN" | docker login --password-stdin
fields = ("password", "username")
data.get("password", "missing")
getpass("Password2: ")
login("kai", "password")
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:
kind: ConfigMap⏎data:⏎  mode: fast
| password | string | The user's password |
| name | password |⏎|---|---|⏎| kai | required |
session_id: 123e4567-e89b-12d3-a456-426614174000
Cookie: theme=dark
#define SSL_TXT_kPSK "kPSK"
#define SECURITY_SET_PASSWORD 0xBA
HasLongJmp = 0x00000004,
the columns identified by "aOrderBy"
docker run -u 1000:1000 -p 8080:80 app
the exit code is 123456
we pass to names2paths
exports.Socks5Auth = Socks5Auth = {}
"password": "string?"
"""


def lines(block):
    return [line.replace("⏎", "\n") for line in block.strip().splitlines()]


def as_json(text):
    return json.dumps({"result": {"body": json.dumps({"log": text})}})


@pytest.mark.parametrize("wrap", [str, as_json])
@pytest.mark.parametrize("frame", lines(SECRETS))
def test_a_secret_goes_once_and_for_all(frame, wrap):
    cleaned = clean(wrap(frame.replace("§", PASSWORD).replace("¤", KEY)))
    assert not any(part in cleaned for part in ("Maple", "road", KEY[:5], KEY[-5:]))
    assert cleaned.count("[REDACTED:") == 1
    assert clean(cleaned) == cleaned


@pytest.mark.parametrize(
    ("frame", "value"),
    [
        ("The password is §, and the user is kai2000.", "orangebicycle"),
        ("The password is §.", "orange-bicycle-lamp"),
        ('The password is "§".', "orange"),
        ("My PIN is § again", "4821"),
        ("name,password\nkai,§\n", PASSWORD),
        ('{"user": "kai", "password": "§"}', "Swordfish"),
        (r'{"log": "\u043f\u0430\u0440\u043e\u043b\u044c: §\nnext"}', PASSWORD),
    ],
)
def test_only_the_value_goes(frame, value):
    assert clean(frame.replace("§", value)) == frame.replace("§", "[REDACTED:password]")


@pytest.mark.parametrize("text", lines(ORDINARY))
def test_text_about_secrets_stays(text):
    assert clean(text) == text


@pytest.mark.parametrize("is_ascii", [True, False])
def test_the_index_of_cues_finds_what_searching_for_each_would(is_ascii, monkeypatch):
    monkeypatch.setattr(secrets, "_MAX_REMEMBERED", 50)
    index = secrets._CueIndex(is_ascii=is_ascii)
    cues = [cue for cue, _, _ in index.rules]
    texts = [
        *cues,
        *(f"my{cue}s" for cue in cues),
        *("z" * 99 + cue for cue in cues),
        "".join(cues),
    ]

    for text in texts * 2:
        assert index.rules_for(text) == [rule for rule in index.rules if rule[0] in text]
