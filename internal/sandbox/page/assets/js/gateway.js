// The WebSocket to Discord's gateway. It never resumes: a new session brings
// the whole guild again, which also covers a sandbox that was restarted.

const Op = { dispatch: 0, heartbeat: 1, identify: 2, reconnect: 7, invalidSession: 9, hello: 10, ack: 11 };

// Guilds, messages, reactions, typing and message content.
const intents = (1 << 0) | (1 << 9) | (1 << 10) | (1 << 11) | (1 << 15);

/**
 * Passes on the events of one session, and resolves when it ends.
 * @param {string} token
 * @param {(type: string, data: any) => void} onEvent
 * @param {AbortSignal} signal ends the session
 * @returns {Promise<void>}
 */
export function session(token, onEvent, signal) {
  return new Promise((resolve) => {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/gateway?v=10&encoding=json`);
    let sequence = /** @type {number | null} */ (null);
    let acknowledged = true;
    let timer = 0;

    /** @type {(op: number, d: unknown) => void} */
    const send = (op, d) => socket.send(JSON.stringify({ op, d }));

    function end() {
      clearInterval(timer);
      socket.onmessage = null;
      socket.close(1000);
      resolve();
    }

    function heartbeat() {
      if (!acknowledged) return end();
      acknowledged = false;
      send(Op.heartbeat, sequence);
    }

    signal.addEventListener("abort", end);
    socket.onclose = end;
    socket.onmessage = (frame) => {
      const { op, d, s, t } = JSON.parse(frame.data);
      switch (op) {
        case Op.hello:
          timer = setInterval(heartbeat, d.heartbeat_interval);
          return send(Op.identify, { token, intents, properties: { os: "web", browser: "postern", device: "postern" } });
        case Op.dispatch:
          sequence = s;
          return onEvent(t, d);
        case Op.heartbeat:
          return send(Op.heartbeat, sequence);
        case Op.ack:
          acknowledged = true;
          return;
        case Op.reconnect:
        case Op.invalidSession:
          return end();
      }
    };
  });
}
