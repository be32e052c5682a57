"""Passwords as people type them. The sentences are made up, and model-labelled."""

import pytest

from context_harness.redact import redact, redact_answer, secrets_in

SENTENCES = r"""
log in as admin with password {} and check the cart
their admin login is dana@acme.test / {} if you need to repro
creds are admin:{}
creds: deploy / {}
the staging password is {}
the password for the staging db is {}, try again
use {} as the password
{} is the password
pw is {}
my pass is {}
password {}
Password - {}
pwd {} for the test box
sign in with qa@shop.io and {}
you can login with bob / {}
user admin pass {}
username: sam, password: {}
u: sam p: {}
test account: qa+1@shop.io:{}
credentials for grafana are admin / {}
I changed the password to {} just now
set the root password to "{}"
try the password `{}` instead
the wifi password is '{}'.
ssh in as ubuntu, the sudo password is {}
the passphrase for the key is {}
password's {}
here's the password: {}
here is the db password\n{}
Login: ada@corp.example\nPassword: {}
email ada@corp.example\npass {}
ada@corp.example | {}
login with root/{}
use admin/{} to log in
the password should be {} now
reset her password to {} please
it asks for a password, use {}
I tried {} as password and it failed
the zip is protected with the password {}
db user is shop and the password is {}
password for admin@shop.io is {}
Basic auth is preview:{}
the demo account (demo@shop.io, {}) is locked
new password: {} (temporary)
the password was {} before the migration
PW: {}
admin password = {}
the passcode is {}
log into the dashboard using maria@shop.io with {}
connect as postgres with password {} on port 5433
oh the password isn't that, it's {}
the password I use locally is {}
**Password:** `{}`
passwort ist {}
la contraseña es {}
le mot de passe est {}
a senha é {}
my login is jsmith and my password is {}.
enter {} in the password field
type {} when it asks for the password
the creds for the NAS are backup and {}
account: ops-bot / {}
the keystore password ({}) is in the vault too
user/pass: admin/{}
user:pass is admin:{}
login details - tom@shop.io - {}
the default password {} doesn't work any more
Use these credentials:\ntom@shop.io\n{}
password is now {}
I set the redis password as {} yesterday
can you log in? the pw for tom is {}
the pasword is {}
authenticate as svc_ci with {}
password -> {}
the password on the staging server for the deploy user is {}
logged in as tom ({}) and got a 500
sudo pw {}
pass for the ftp: {}
creds tom:{}
my password is literally {} lol
the temp password they sent me is {}
try again with password={}
Our test user is anna@shop.io, password {}.
""".strip().split("\n")
PROSE = """
the password reset email never arrives
the password is hashed with bcrypt before saving
the password is too short, says the form
make the password field required
passwords must be at least 12 characters
the password is stored in 1Password
use argon2id for password hashing
the password is wrong, so we return 401
password validation lives in auth/validators.py
add a forgot password link to LoginForm.tsx
the password is missing from the request body
login fails with 403 after the upgrade to v2.4.1
log in with Google and check the redirect
sign in with OAuth2 is broken
login with SSO/SAML should be the default
the login page is at /admin/login
credentials are loaded from ~/.aws/credentials
creds are in the vault
creds are expired, refresh them
send the report to dana@acme.test / finance team
email dana@acme.test and bob2@acme.test
git clone git@github.com:acme/shop2.git
scp build.zip deploy@host.example:releases/v2
the password is auto-generated on first start
change the password to something stronger
set the password to null when the user is deleted
use DB_PASSWORD as the password
the password is $DB_PASSWORD
the user enters password twice
tests pass on python3.12 but not on 3.13
all 42 tests pass with pytest-xdist
pass user_id to the handler
pass --no-verify to skip the hooks
the first pass is O(n^2)
rename password to password_hash
the password is SHA-256 hashed
password policy: min 8 chars, 1 digit
the password column is varchar(255)
fix the password strength meter (zxcvbn)
login/logout flow needs e2e tests
the login test in tests/e2e/login.spec.ts is flaky
user login broke in commit 3f78685
see PR #1234 for the password change
password reset tokens expire after 15min
the password is case-sensitive
the password is never logged
what is the password for?
is the password encrypted at rest?
the password input is type="password"
password managers like KeePassXC or Bitwarden autofill it
migrate password hashes from MD5 to PBKDF2
username and password are both optional
user/password auth is disabled
support user:pass in the proxy URL
the login button is #submit-btn
log in as admin and open settings/users
login returns HTTP/1.1 302
account id is acct_1032
the credentials are read by getCredentials()
password is undefined in handleSubmit
sign in with Auth0 and Okta
Co-Authored-By: Sam <sam@shop.io> 2026-01-12
use bcrypt as the password hasher
the password is read-only in the UI
pwd prints /home/ada/shop
the login is slow, p95 is 1200ms
the password is in .env.local
add i18n for the password errors
run the pass on x86_64 only
login with email/password or magic-link
the password was changed on 2026-03-01
the password is UTF-8, not latin1
keep the password in localStorage? no
the account page uses react-router v6
the password is checked by validatePassword2 now
""".strip().split("\n")
PASSWORDS = ["Winter2026!", "xtlfry-sxjprT-7llaff", "hunter2", "p@ssw0rd!", "84721093", "abc12345", "zq8.Lm_4r/Kd"]


@pytest.mark.parametrize("sentence", SENTENCES)
def test_a_password_in_a_sentence_goes_and_the_sentence_stays(sentence):
    sentence = sentence.replace("\\n", "\n")
    other_words = [word for word in sentence.split() if "{}" not in word]

    for password in PASSWORDS:
        cleaned = redact(sentence.format(password))

        assert password not in cleaned
        assert [word for word in cleaned.split() if "[REDACTED]" not in word] == other_words


@pytest.mark.parametrize("password", ["sunshine", "BlueFalcon", "correct-horse-battery"])
@pytest.mark.parametrize(
    "sentence", ["the db password is {}.", "ada@example.com / {}", "creds are ada:{}", "use {} as the password"]
)
def test_a_plain_word_goes_where_the_sentence_calls_it_the_password(sentence, password):
    assert redact(sentence.format(password)) == sentence.format("[REDACTED]")


@pytest.mark.parametrize("sentence", PROSE)
def test_prose_about_passwords_stays(sentence):
    assert redact(sentence) == sentence


@pytest.mark.parametrize(
    "question",
    [
        "What is the database password?",
        "The migration is ready.\n\nI need the **sudo password** to go on.",
        "Could you paste your API key here? I will not store it.",
        "Which password should I use for staging?",
        "Do you have the credentials for the admin account?",
        "Database password:",
    ],
)
@pytest.mark.parametrize("answer", ["{}", "it's {}", "`{}`\n", "ada / {}"])
def test_the_answer_to_a_question_for_a_secret_goes(question, answer):
    for password in [*PASSWORDS, "sunshine"]:
        assert redact_answer(question, answer.format(password)) == answer.format("[REDACTED]")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What is the database password?", "skip"),
        ("What is the database password?", "continue"),
        ("What is the database password?", "read it from DB_PASSWORD in config/.env.local"),
        ("Which password hashing library do you want?", "scrypt"),
        ("Should I hash the password?", "bcrypt"),
        ("Which branch should I use?", "release2026"),
    ],
)
def test_other_answers_stay(question, answer):
    assert redact_answer(question, answer) == answer


def test_the_secrets_of_a_prompt_can_be_removed_from_what_repeats_them():
    known = secrets_in("try hunter2 for that, or else ada@example.com / sunshine", "What is the password?")

    assert redact("./connect hunter2 --city sunshine", known=known) == "./connect [REDACTED] --city sunshine"
