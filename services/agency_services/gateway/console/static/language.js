// The console's own words, and numbers and times, in English or Chinese.

import chinese from "./chinese.js";

const stored = localStorage.getItem("agency-language");
export let language = stored ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function setLanguage(chosen) {
  localStorage.setItem("agency-language", (language = chosen));
}

export function t(english, ...values) {
  const words = language === "zh" && Object.hasOwn(chinese, english) ? chinese[english] : english;
  return words.replace(/\{(\d)\}/g, (_, index) => values[index]);
}

export const number = (value, options) => value.toLocaleString(language, options);

const inUnit = (value, unit, maximumFractionDigits = 0) =>
  number(value, { style: "unit", unit, maximumFractionDigits });

export function duration(ms) {
  const units = [["day", 864e5], ["hour", 36e5], ["minute", 6e4], ["second", 1e3]];
  const [unit, size] = units.find(([, size]) => ms >= size) ?? ["millisecond", 1];
  return inUnit(Math.max(0, ms) / size, unit, ms / size < 10 ? 1 : 0);
}

export function bytes(count) {
  const units = [["gigabyte", 1e9], ["megabyte", 1e6]];
  const [unit, size] = units.find(([, size]) => count >= size) ?? ["kilobyte", 1e3];
  return count < 1e3 ? `${count} B` : inUnit(count / size, unit, 1);
}

export const dollars = (amount) =>
  number(amount, { style: "currency", currency: "USD", maximumFractionDigits: amount < 1 ? 4 : 2 });

export const moment = (ms) =>
  new Date(ms).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

export const clock = (ms) => new Date(ms).toLocaleTimeString(language, { hour12: false });
