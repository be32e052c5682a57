import base64
import random
import string
import subprocess
import sys

import pytest

from context_harness.redact import is_secret_file, redact


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def key_lines(width=64):
    body = base64.b64encode(random.Random(1).randbytes(400)).decode()
    return [body[at : at + width] for at in range(0, len(body), width)]


BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
HEX = "0123456789abcdef"
KEYS = [
    "sk-" + noise(48),
    "sk-ant-" + "api03-" + noise(90),
    "sk-proj-" + noise(30) + "_-" + noise(20),
    "sk_live_" + noise(24),
    "ghp_" + noise(36),
    "ghp_" + "a" * 36,
    "github_pat_" + noise(22) + "_" + noise(59),
    "glpat-" + noise(20),
    "AKIA" + noise(16, string.ascii_uppercase),
    "AIza" + noise(35),
    "ya29." + noise(60),
    "xoxb-" + "1234567890-" + noise(24),
    "hf_" + noise(34),
    "npm_" + noise(36),
    "SG." + noise(22) + "." + noise(43),
    "123456789:" + "AA" + noise(33),
    "sq0" + "atp-" + noise(22),
    "dp." + "st.dev." + noise(43),
    "pul-" + noise(40, HEX),
    "lsv2_" + "pt_" + noise(32, HEX) + "_" + noise(10, HEX),
    "abc8" + "Q~" + noise(34),
    "LTAI" + noise(20),
    "eyJ" + noise(33) + ".eyJ" + noise(50) + "." + noise(43),
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
@pytest.mark.parametrize("place", ["{}", "got {} back", "f('{}')", '"first\\n{}"', "é 日本 {}.", "+{}", "x%3D{}"])
def test_a_providers_key_is_removed_wherever_it_stands(key, place):
    if place.startswith(("x%", '"first')) and key[0].isdigit():
        place = "/bot{}/send"
    assert redact(place.format(key)).rstrip(".") == place.format("[REDACTED]").rstrip(".")


PLACES = [
    'password = "{}"',
    "DB_PASSWORD={}",
    "export PGPASSWORD='{}'",
    '{{"user": "ada", "password": "{}"}}',
    '"{{\\"password\\": \\"{}\\"}}"',
    "  password: {}",
    "  POSTGRES_PASSWORD: {}",
    "- name: DB_PASSWORD\n  value: {}",
    "password: |\n  {}",
    'password: str = "{}"',
    'const dbPassword: string = "{}";',
    'password := "{}"',
    "'password' => '{}',",
    'config["client_secret"] = "{}"',
    'os.getenv("DB_PASSWORD", "{}")',
    'process.env.JWT_SECRET || "{}"',
    "define('DB_PASSWORD', '{}');",
    'source.setPassword("{}");',
    'if password == "{}":',
    "<password>{}</password>",
    '<add key="Password" value="{}" />',
    "spring.datasource.password={}",
    "Server=db;User Id=sa;Password={};Encrypt=true",
    "POST /login?user=ada&password={}&next=/ 200",
    "login failed user=ada password={} ip=10.0.0.1",
    "postgres://app:{}@db.internal:5432/shop",
    "redis://:{}@cache",
    "psql --password {} -h db",
    "deploy --api-key={}",
    "mysql -u root -p{} shop",
    "curl -u ada:{} https://example.com",
    "docker login -u ada -p {}",
    "sshpass -p '{}' ssh host",
    "CREATE USER ada IDENTIFIED BY '{}';",
    "ALTER ROLE ada WITH PASSWORD '{}';",
    "ENV DB_PASSWORD {}",
    '#define WIFI_PASSWORD "{}"',
    "create user ada with password '{}';",
    "machine example.com login ada password {}",
    "jdbc:oracle:thin:ada/{}@db:1521",
    "app:{}@tcp(db:3306)/shop",
    "openssl rsa -passin pass:{}",
    "keytool -storepass {} -list",
    "sqlcmd -S db -U sa -P {}",
    "mongosh -u ada -p {}",
    "echo {} | docker login --password-stdin",
    'ConvertTo-SecureString "{}" -AsPlainText',
    'variable "db_password" {{\n  default = "{}"\n}}',
]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("secret", ["swordfish", "hunter2", "Tr0ub4dor&3x", "S3cr3t!Pa55", "SuperSecret123", noise(32)])
def test_a_password_is_removed_and_its_surroundings_stay(place, secret):
    assert redact(place.format(secret)) == place.format("[REDACTED]")


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("Authorization: Bearer {}", noise(30)),
        ("-H 'Authorization: Basic {}'", "YWRhOmh1bnRlcjI="),
        ('headers = {{"X-Api-Key": "{}"}}', noise(32, "0123456789abcdef")),
        ("Cookie: theme=dark; sessionid={}", noise(32)),
        ("aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
        ("aws configure set aws_secret_access_key {}", "/" + noise(39)),
        ("AWS_SESSION_TOKEN={}", noise(700) + "=="),
        ("token: {}", noise(40, "0123456789abcdef")),
        ('token = "{}"', "3f2b8c1e-77aa-4c1d-9e0f-5b6a7c8d9e0f"),
        ("MAPS_KEY={}", noise(24)),
        ("//registry.example.com/:_authToken={}", noise(36)),
        ("https://files.example.com/a?sv=1&sig={}", noise(40) + "%3D"),
        ("https://{}@example.com/repo.git", noise(40)),
        ("amqp://app:{}@broker/", "p@ss/w0rd"),
        ("SECRET_KEY = '{}'", "django-insecure-" + "k#9(x@2!v$b=7_q^z&w*" + noise(20)),
        ('API_KEY = (\n    "{}"\n)', noise(40)),
        ('passphrase = "{}"', "correct horse battery staple"),
        ('password = "{}"', "topsecret"),
        ('JWT_SECRET = "{}"', "super-secret"),
        ("my password is {}, why can't I log in?", "hunter2"),
        ("la contraseña es {}", "hunter2"),
        ("**Password:** {}", "hunter2"),
        ("| password | {} |", "hunter2"),
        ("${{DB_PASSWORD:-{}}}", "hunter2"),
        ("HTTPBasicAuth('ada', '{}')", "hunter2"),
        ('getConnection(url, "ada", "{}")', "hunter2"),
        ("got {} back", "SK" + noise(32, HEX)),
        ("got {} back", noise(32, HEX) + "-us" + "12"),
        ("got {} back", "tskey-" + "auth-" + noise(12) + "-" + noise(32)),
        ("got {} back", "acme_" + noise(40)),
        ("fix/rotate-{}", "ghp_" + noise(36)),
        ("the api key is {}", noise(32)),
        ('api_key = SecretStr("{}")', noise(32)),
        ('const apiKey = process.env.KEY || "{}"', noise(32)),
        ("jwt.sign(payload, '{}')", noise(32)),
        ("<key>API_KEY</key>\n<string>{}</string>", noise(32)),
        ("MAILGUN={}", noise(20)),
        ("my api key is {}", noise(32, HEX)),
        ("TOKEN_GITHUB={}", noise(40, HEX)),
        ('<string name="api_key">{}</string>', noise(32, HEX)),
        ("https://mainnet.infura.io/v3/{}", noise(32, HEX)),
        ("the password for the staging db is {}", "Summer2024!"),
        ("await page.getByLabel('Password').fill('{}')", "Summer2024!"),
        ('auth: {{ user: "ada", pass: "{}" }}', "Summer2024!"),
        ("Passwort: {}", "Sommer2024"),
        ('mysqli_connect("localhost", "root", "{}", "shop");', "hunter2"),
        ('echo "root:{}" | chpasswd', "swordfish"),
        ("gh secret set API --body {}", "swordfish"),
        ("./api/.env:3:SHOP={}", "plain words"),
        ("api/.env\n3:SHOP={}\n\na.sh\n1:SHOP=open", "plain"),
        ("HEAD:.env.local:SHOP={}", "plain"),
        ("diff --git a/.env b/.env\n@@ -1 +1 @@\n+SHOP={}\ndiff --git a/a.sh b/a.sh\n+SHOP=open", "plain"),
        ("==> .env <==\nSHOP={}\n\n==> a.sh <==\nSHOP=open", "plain"),
        ("PresharedKey = {}", noise(43) + "="),
        ("/callback?code={}&state=a", noise(40)),
        ('{{"kty": "RSA", "d": "{}"}}', noise(300)),
    ],
)
def test_other_credentials_are_removed(place, secret):
    assert redact(place.format(secret)) == place.format("[REDACTED]")


ORDINARY = """
if (apiKey == "") return;
password = request.form["password"]
password = getpass()
self.password = password
connect(user=user, password=db_password)
login(password=password1)
const token = await fetchToken();
def login(password: str, token: Optional[str] = None):
  password: string;
  password: SecretStr
password = models.CharField(max_length=128)
api_key = os.environ["API_KEY"]
apiKey: process.env.API_KEY,
API_KEY = "your-api-key-here"
API_KEY = "OPENAI_API_KEY"
API_KEY=<your key>
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$DB_PASSWORD
password: "{{ vault_password }}"
token: ${{ secrets.GITHUB_TOKEN }}
password = "changeme"
password = "********"
RESET_PASSWORD = "auth/resetPassword"
ACCESS_TOKEN = "access_token"
PASSWORD_MIN_LENGTH = 12
password_field = "id_password2"
"password": "Enter your password"
print("Password: " + name + " is wrong")
Invalid password: must be 8 characters
the password is incorrect
token = "punctuation.definition"
max_tokens = 4096
key = "user:1234:profile"
commit 3f786850e387550fdab836ed7e6dc881de23001b
id = "3f2b8c1e-77aa-4c1d-9e0f-5b6a7c8d9e0f"
"integrity": "sha512-z4PhNX7vuL3xVChQ1m2AB9Yg5AULVxXcg/SpIdNs6c5H0NE8XYXysP+DGNKHfuwvY7kxvUdBeoGlODJ6+SfaPg=="
postgres://user:password@localhost/db
postgres://app:${PASSWORD}@db/shop
http://localhost:3000/@scope/package
git@github.com:acme/shop.git
Authorization: Bearer ${token}
Authorization: Bearer YOUR_TOKEN
ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
class="task-list-item-checkbox-wrapper sk-fading-circle-container"
("auth", "0002_alter_permission_name_max_length"),
PWD=/home/ada/shop
docker login --password-stdin
mysql -u root -p shop
3 passed, 1 failed
  registry-auth-token: 4.2.2
bad-signature:23:4:23:20:Invalid.__deepcopy__:The
secret: Uint8Array
signing_key = ed25519
| password | string | required |
const key = verifyEd25519SignatureV2KeyPair;
echo $TOKEN | docker login --password-stdin
login("Username", "Password")
the password is hashed by Argon2PasswordHasher or PBKDF2SHA1Hasher
src/app.js:3:port = process.env.PORT
BUILD_ID=Hn3kQ8vTz1Lr6WbY0cPd
"key": "9f86d081884c7d659a2feaa0c55ad015"
"""
IDS = [
    "public_key = '{}'",
    "key_id = '{}'",
    "golang-jwt/jwt v5.3.0 h1:{}=",
    "integrity sha512-{}",
    "pk_live_{}",
    "{} ok",
]


@pytest.mark.parametrize("place", IDS)
def test_a_random_word_that_is_no_secret_stays(place):
    assert redact(place.format(noise(43))) == place.format(noise(43))


def test_colours_do_not_hide_a_password_and_stay_where_there_is_none():
    passed = "\x1b[32mok\x1b[0m\n"

    assert redact(passed + "\x1b[36mpassword\x1b[0m=\x1b[32mhunter2\x1b[0m") == passed + "password=[REDACTED]"


@pytest.mark.parametrize("line", ORDINARY.strip().split("\n"))
@pytest.mark.parametrize("path", ["", "app.py"])
def test_ordinary_code_is_left_alone(line, path):
    assert redact(line, path) == line


def test_the_kind_of_file_decides_about_a_plain_word():
    assert redact("password = swordfish", "db.ini") == "password = [REDACTED]"
    assert redact("password = swordfish", "db.py") == "password = swordfish"
    assert redact('"password": "Passwort"', "locales/de.json") == '"password": "Passwort"'


@pytest.mark.parametrize(
    "shape",
    [
        lambda lines: "\n".join([BEGIN, *lines, END]),
        lambda lines: "\r\n".join([BEGIN, "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0A", "", *lines, END]),
        lambda lines: '{"pem": "' + "\\n".join([BEGIN, *lines, END]) + '"}',
        lambda lines: " +\n".join(f'    "{line}\\n"' for line in [BEGIN, *lines, END]),
        lambda lines: " ".join([BEGIN, *lines, END]),
        lambda lines: "\n".join(f"2026-03-01 10:00:00 web | {line}" for line in [BEGIN, *lines, END]),
        lambda lines: "\n".join(f"+  {line}" for line in lines),
        lambda lines: "\n".join([BEGIN, *lines[:3]]),
        lambda lines: "\n".join([lines[-1], END]),
    ],
)
@pytest.mark.parametrize("width", [64, 70])
def test_a_private_key_is_removed_line_for_line(shape, width):
    text = f"before\n{shape(key_lines(width))}\nafter = 1\n"

    cleaned = redact(text)

    assert not [line for line in key_lines(width) if line[1:9] in cleaned]
    assert cleaned.count("\n") == text.count("\n")
    assert cleaned.endswith("\nafter = 1\n")


def test_certificates_and_code_that_mentions_a_key_stay():
    certificate = "\n".join(["-----BEGIN CERTIFICATE-----", *key_lines(), "-----END CERTIFICATE-----"])
    code = f'body = pem.replace("{BEGIN}", "")\nnormalised_private_key_text = body.replace("{END}", "")'

    assert redact(certificate) == certificate
    assert redact(code) == code


def test_redacting_keeps_line_numbers_and_is_final():
    rng = random.Random(7)
    pieces = [*ORDINARY.split("\n"), *KEYS, BEGIN, END, *key_lines(), *(place.format("hunter2") for place in PLACES)]
    for _ in range(1500):
        text = "".join(rng.choice(pieces) + rng.choice(["\n", "\r\n", " ; "]) for _ in range(4))

        cleaned = redact(text)

        assert cleaned.count("\n") == text.count("\n")
        assert redact(cleaned) == cleaned, text


@pytest.mark.parametrize(
    "path", [".env", "api/.ENV.local", "prod.env", "tls/site.key", "id_ed25519", "secrets.prod.yaml", "a\\.netrc"]
)
def test_secret_files(path):
    assert is_secret_file(path)


@pytest.mark.parametrize("path", ["env.py", "src/keys.ts", "secrets.py", "docs/credentials.md", "id_rsa_parser.py"])
def test_ordinary_files(path):
    assert not is_secret_file(path)


def test_plain_text_compiles_no_pattern():
    probe = "from context_harness.redact import redact, values; redact('ls -l src'); print(values.pattern.cache_info())"

    assert "currsize=0" in subprocess.check_output([sys.executable, "-c", probe], text=True)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("数据库密码\uff1a{}", "shop2024pw!"),
        ("密码是{}\uff0c别改", "Vq7mZk29xLpw4T"),
        ("パスワード: {}", "Vq7mZk29xLpw4T"),
        ("пароль: {}", "Vq7mZk29xLpw4T"),
        ('const stripe = new Stripe("{}");', noise(24)),
        ("client = resend.Client('{}')", noise(32)),
        ("curl -b 'connect.sid={}' localhost", "s%3AVq7mZk29xLpw4T.aB3dE5"),
        ("PHPSESSID={}; path=/", noise(26, HEX)),
        ("_shop_session={}", noise(40)),
        ("echo ada:{} | chpasswd", "Vq7mZk29"),
    ],
)
def test_a_secret_is_known_by_what_stands_before_it(place, secret):
    assert redact(place.format(secret)) == place.format("[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "密码使用 Argon2Hasher 加密",
        '"密码至少需要8个字符"',
        f'new PublicKey("{noise(44)}")',
        'new Event("checkoutSessionCompleted")',
        "Client(session=boto3_session_for_s3_v2)",
        "connect.sid=${COOKIE}",
    ],
)
def test_their_lookalikes_stay(text):
    assert redact(text) == text
