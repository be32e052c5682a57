"""A feature that passes from Claude Code to Codex, for the tests of history and for the README's picture."""

from support.hosts import Chat

CHECKOUT_CODE = """export function total(items: Item[], coupon?: Coupon) {
  const sum = items.reduce((a, item) => a + item.price, 0);
  return sum;
}
"""
GOAL = "Add coupon codes to checkout. Keep money in whole cents, never floats."
DIAGNOSIS = "15% of 1,999 is 299.85, so the total is no longer whole cents. It needs rounding in total()."
DISCOUNT, ROUNDED = "return sum - sum * (coupon?.rate ?? 0);", "return sum - Math.ceil(sum * (coupon?.rate ?? 0));"
FAILED = "FAIL checkout.test.ts\nAssertionError: expected 1699.15 to be 1699\n Tests  1 failed | 11 passed (12)"


def add_coupons(project):
    project.commit({"src/checkout.ts": CHECKOUT_CODE, "src/mail.ts": "export const sender = 'shop';\n"})
    claude = Chat(project, "claude-code", "c1a0de00")
    claude.prompt(GOAL)
    claude.after("Read", {"file_path": str(project.root / "src/checkout.ts")})
    claude.edit("src/checkout.ts", "return sum;", DISCOUNT)
    claude.after_command("npm test", FAILED, 1)
    claude.stop(last_assistant_message=DIAGNOSIS)
    claude.prompt("Round the discount in the customer's favour.")
    claude.send("StopFailure", error="rate_limit", last_assistant_message="Usage limit reached")

    codex = Chat(project, "codex", "c0de0000")
    codex.prompt("continue")
    codex.before_command("git reset --hard")
    codex.edit("src/checkout.ts", DISCOUNT, ROUNDED)
    codex.after_command("npm test", " Test Files  3 passed (3)\n      Tests  12 passed (12)")
    codex.stop(last_assistant_message="The discount now rounds up, so the total stays in whole cents.")
