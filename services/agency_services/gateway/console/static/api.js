// Calls to the gateway. The session's key goes with each, and the browser adds the cookie.

import { language, t } from "./language.js";
import { withQuery } from "./route.js";
import { useEffect, useState } from "./view.js";

export const KEY = "agency-session";
const news = new EventTarget();

export async function send(path, options = {}) {
  const headers = { "x-agency-session": localStorage.getItem(KEY) ?? "", "x-agency-language": language };
  const response = await fetch(`api/${path}`, { ...options, headers }).catch(() => {
    throw new Error(t("The gateway does not answer. Check that it is running."));
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "session") dispatchEvent(new Event("refused"));
  const { error, wordings, remedies } = await response.json().catch(() => ({}));
  const message = error ?? t("The gateway failed with status {0}. See its log.", response.status);
  throw Object.assign(new Error(message), { wordings, remedies });
}

export const get = async (path) => (await send(path)).json();

export async function post(path, body) {
  try {
    return await (await send(path, { method: "POST", body: JSON.stringify(body) })).json();
  } finally {
    news.dispatchEvent(new Event("change"));
  }
}

export async function upload(file) {
  const path = withQuery("uploads", { name: file.name });
  return (await send(path, { method: "POST", body: file })).json();
}

export const fetchFile = (file, submitter) =>
  send(withQuery(`objects/${encodeURIComponent(file.object)}`, { submitter }));

export async function signIn(credential) {
  const user = await post("session", credential);
  localStorage.setItem(KEY, user.key);
  return user;
}

export async function signOut() {
  localStorage.removeItem(KEY);
  sessionStorage.clear(); // the drafts
  dispatchEvent(new Event("signed-out"));
  await send("session", { method: "DELETE" });
}

/**
 * Keeps `data` fresh: at once after a `post`, and `every` so many milliseconds (a number, or a
 * function of the data) while the page is visible. Each answer is whole, so an outage loses nothing.
 * A new path, language or `version` loads it too, and the last data stays meanwhile.
 */
export function useLive(path, every = 0, version = null) {
  const [state, setState] = useState({});
  useEffect(() => {
    let turn = 0, timer, text, data;
    async function load() {
      clearTimeout(timer);
      const mine = ++turn, began = performance.now();
      try {
        const fresh = await (await send(path)).text();
        if (mine !== turn) return;
        if (fresh !== text) setState({ data: (data = JSON.parse((text = fresh))) });
      } catch (error) {
        if (mine !== turn) return;
        text = undefined;
        setState({ data, error: error.message });
      }
      const pause = text === undefined ? 1000 : typeof every === "function" ? every(data) : every;
      // An answer that is costly to make is asked for less often.
      const delay = Math.max(pause, 4 * (performance.now() - began));
      if (pause && !document.hidden) timer = setTimeout(load, delay);
    }
    const shown = () => document.hidden || load();
    news.addEventListener("change", load);
    document.addEventListener("visibilitychange", shown);
    load();
    return () => {
      turn++;
      clearTimeout(timer);
      news.removeEventListener("change", load);
      document.removeEventListener("visibilitychange", shown);
    };
  }, [path, version, language]);
  return state;
}

/** `act(work)` runs it, and keeps `busy`, `error` and its `remedies` for the page to show. */
export function useAction() {
  const [state, setState] = useState({});
  async function act(work) {
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ failure: error });
    }
  }
  const { busy, failure } = state;
  return { act, busy, error: failure?.wordings?.[language] ?? failure?.message, remedies: failure?.remedies ?? [] };
}

/** Makes a submission safe to repeat. */
export const requestId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A double click's second half would land on whatever has taken this button's place. */
export const once = (work) => (click) => click.detail > 1 || work();
