// Context Harness for OpenCode 1 and 2. Passes each event to `harness-cli hook`, and acts on its answer.
// {{ stamp }}
import { execFile, spawnSync } from "node:child_process"
import { fileURLToPath } from "node:url"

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

// Both versions send the hook the same payloads, under version 1's names for events.
function connect(directory) {
  const [program, ...words] = COMMAND
  const options = { ...OPTIONS, cwd: directory }
  const payload = (event, id, fields) =>
    JSON.stringify({ hook_event_name: event, session_id: id, cwd: directory, ...fields })

  function ask(event, id, fields) {
    return new Promise((resolve) => {
      const child = execFile(program, words, options, (_error, output) => resolve(parse(output)))
      child.stdin.on("error", () => {})
      child.stdin.end(payload(event, id, fields))
    }).catch(() => ({}))
  }

  // For the end of a turn, where `opencode run` exits without waiting for a plug-in.
  function askAtOnce(event, id, fields) {
    return parse(spawnSync(program, words, { ...options, input: payload(event, id, fields) }).stdout)
  }

  return { ask, askAtOnce }
}

async function version1({ client, directory }) {
  const { ask, askAtOnce } = connect(directory)
  const parents = new Map() // of subagents' sessions
  const turns = new Map() // by session: what the turn under way has come to
  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id)

  function show(message) {
    if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {})
  }

  function stop(id) {
    const turn = turns.get(id)
    turns.delete(id)
    const answer = askAtOnce("session.idle", id, turn)
    show(answer.notice)
    if (answer.decision !== "continue") return
    const body = { agent: turn.agent, model: turn.model, parts: [{ type: "text", text: answer.reason }] }
    turns.set(id, { sentBack: true })
    client.session.promptAsync({ path: { id }, body }).catch(() => {})
  }

  return {
    // The message will hold only the command's template. OpenCode saves this mark with it.
    "command.execute.before": async ({ command, arguments: words }, { parts }) => {
      const template = parts.find(({ type }) => type === "text")
      if (template && command !== "harness") template.metadata = { ...template.metadata, harness: { command, words } }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (parents.has(sessionID)) return
      const { agent, model } = message
      turns.set(sessionID, { agent, model, stop_hook_active: turns.get(sessionID)?.sentBack })
      const told = parts.map(({ type, text, synthetic, source, metadata }) => ({ type, text, synthetic, source, metadata }))
      const answer = await ask("chat.message", sessionID, { parts: told })
      show(answer.notice)
      if (!answer.context) return
      const id = `${parts.at(-1).id}z` // Parts are ordered by id.
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: answer.context, synthetic: true })
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const answer = await ask("tool.execute.before", rootOf(sessionID), call)
      if (answer.decision === "deny") throw new Error(answer.reason)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: result }
      const answer = await ask("tool.execute.after", rootOf(sessionID), call)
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

// An attachment of version 2 as version 1 has it. A pasted image has no path.
function asPart({ uri }) {
  try {
    return { source: { path: fileURLToPath(uri) } }
  } catch {
    return {}
  }
}

async function version2({ session, tool, event, location }) {
  if (!session?.hook) return // Version 1 calls this too.
  const { ask, askAtOnce } = connect(location.directory)
  const turns = new Map() // by session: what the turn under way has come to

  // A subagent's work belongs to the conversation that started it.
  async function rootOf(sessionID) {
    const { parentID } = await session.get({ sessionID }).catch(() => ({}))
    return parentID ? rootOf(parentID) : sessionID
  }

  // The model reads `text`, and the person sees `description`.
  function tell(sessionID, text, description) {
    return session.synthetic({ sessionID, text, description, resume: false }).catch(() => {})
  }

  function stop(id, error) {
    const turn = turns.get(id)
    turns.set(id, {}) // The end of a background command starts a turn with no prompt.
    return askAtOnce("session.idle", id, { ...turn, error })
  }

  await session.hook("prompt", async ({ sessionID, prompt }) => {
    if ((await rootOf(sessionID)) !== sessionID) return
    turns.set(sessionID, {})
    const parts = [{ type: "text", text: prompt.text }, ...(prompt.files ?? []).map(asPart)]
    const { context, notice } = await ask("chat.message", sessionID, { parts })
    if (context || notice) await tell(sessionID, context || notice, notice)
  })

  await tool.hook("execute.before", async ({ tool, sessionID, id, input }) => {
    const call = { tool_name: tool, tool_input: input, tool_use_id: id }
    const answer = await ask("tool.execute.before", await rootOf(sessionID), call)
    if (answer.decision === "deny") throw new Error(answer.reason)
  })

  await tool.hook("execute.after", async (done) => {
    if (done.status !== "completed") return
    const { content, metadata } = done.result
    const call = { tool_name: done.tool, tool_input: done.input, tool_use_id: done.id }
    const id = await rootOf(done.sessionID)
    const answer = await ask("tool.execute.after", id, { ...call, tool_response: { content, metadata } })
    if (answer.context) await tell(done.sessionID, answer.context)
  })

  await session.hook("experimental.idle", async ({ sessionID }) => {
    if ((await rootOf(sessionID)) !== sessionID) return
    const answer = stop(sessionID)
    if (answer.decision !== "continue") return
    turns.set(sessionID, { stop_hook_active: true })
    await tell(sessionID, answer.reason, answer.reason)
  })

  // One server holds many projects, and all their events come here.
  function follow({ type, data }) {
    if (type === "session.created" && !data.parentID && data.location?.directory === location.directory) {
      ask(type, data.sessionID)
    }
    const turn = turns.get(data?.sessionID)
    if (!turn) return
    if (type === "session.text.ended") turn.reply = data.text
    else if (type === "session.compaction.ended") ask("session.compacted", data.sessionID)
    else if (type === "session.execution.failed") stop(data.sessionID, data.error)
    else if (type === "session.execution.interrupted") stop(data.sessionID, { type: "aborted" })
  }

  async function listen() {
    for await (const happened of event.subscribe()) follow(happened)
  }
  listen().catch(() => {})
}

// Version 2 reports a failure if the user's copy and a project's have one id.
export default { id: "context-harness{{ '-user' if for_user else '' }}", server: version1, setup: version2 }
