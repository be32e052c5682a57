// Context Harness for OpenCode 1.x. Passes each event to `harness-cli hook`, and acts on its answer.
// {{ stamp }}
import { execFile, spawnSync } from "node:child_process"

const COMMAND = {{ command_as_json }};
const OPTIONS = { encoding: "utf8", timeout: 35_000, windowsHide: true }

// If the program is missing or fails, there is no answer, and OpenCode goes on.
function parse(output) {
  try {
    return JSON.parse(output) ?? {}
  } catch {
    return {}
  }
}

export const ContextHarness = async ({ client, directory }) => {
  const [program, ...words] = COMMAND
  const options = { ...OPTIONS, cwd: directory }
  const parents = new Map() // of subagents' sessions
  const turns = new Map() // by session: what the turn under way has come to
  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id)

  function payload(event, id, fields) {
    return JSON.stringify({ hook_event_name: event, session_id: rootOf(id), cwd: directory, ...fields })
  }

  function ask(event, id, fields) {
    return new Promise((resolve) => {
      const child = execFile(program, words, options, (_error, output) => resolve(parse(output)))
      child.stdin.on("error", () => {})
      child.stdin.end(payload(event, id, fields))
    }).catch(() => ({}))
  }

  function show(message) {
    if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {})
  }

  function stop(id) {
    const turn = turns.get(id)
    if (!turns.delete(id)) return
    // This one blocks, as `opencode run` exits without waiting for a plug-in.
    const answer = parse(spawnSync(program, words, { ...options, input: payload("session.idle", id, turn) }).stdout)
    show(answer.notice)
    if (answer.decision !== "continue") return
    const body = { agent: turn.agent, model: turn.model, parts: [{ type: "text", text: answer.reason }] }
    turns.set(id, { sentBack: true })
    client.session.promptAsync({ path: { id }, body }).catch(() => {})
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parents.has(sessionID)) return
      const { agent, model } = message
      turns.set(sessionID, { agent, model, stop_hook_active: turns.get(sessionID)?.sentBack })
      const told = parts.map(({ type, text, synthetic, source }) => ({ type, text, synthetic, source }))
      const answer = await ask("chat.message", sessionID, { parts: told })
      show(answer.notice)
      if (!answer.context) return
      const id = `${parts.at(-1).id}z` // Parts are ordered by id.
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: answer.context, synthetic: true })
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const answer = await ask("tool.execute.before", sessionID, call)
      if (answer.decision === "deny") throw new Error(answer.reason)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: result }
      const answer = await ask("tool.execute.after", sessionID, call)
      if (answer.context && typeof result?.output === "string") result.output += `\n\n${answer.context}`
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, error, sessionID } = properties ?? {}
      const turn = turns.get(part?.sessionID ?? sessionID)
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID)
      else if (type === "session.created") await ask(type, info.id)
      else if (!turn) return
      else if (type === "message.part.updated" && part.type === "text" && part.time?.end) turn.reply = part.text
      else if (type === "session.error") turn.error = error
      else if (type === "session.idle") stop(sessionID)
      else if (type === "session.compacted") {
        turn.reply = turn.error = undefined // The summary is no reply, and the overflow is dealt with.
        await ask(type, sessionID)
      }
    },
  }
}
