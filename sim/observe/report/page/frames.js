// Describes a frame from its first bytes.

const ROCE_PORT = 4791;
const CNP_OPCODE = 0x81;
const ROCE_SERVICES = {0: "RC", 1: "UC", 3: "UD", 5: "XRC"};
const ROCE_OPERATIONS = [
  ...["SEND", "WRITE"].flatMap(verb =>
    ["first", "middle", "last", "last imm", "only", "only imm"].map(part => `${verb} ${part}`)),
  "READ request", ...["first", "middle", "last", "only"].map(part => `READ response ${part}`),
  "ACK", "atomic ACK", "compare and swap", "fetch and add",
];
const IP_PROTOCOLS = {1: "ICMP", 2: "IGMP", 6: "TCP", 17: "UDP", 58: "ICMPv6"};

const bytesOf = hex => (hex.match(/../g) ?? []).map(pair => parseInt(pair, 16));
const numberAt = (bytes, at, size) => bytes.slice(at, at + size).reduce((value, byte) => value * 256 + byte, 0);
const hexOf = (value, digits) => value.toString(16).padStart(digits, "0");

// The URL parser knows how to shorten one.
function ipv6At(bytes, at) {
  const groups = Array.from({length: 8}, (_, i) => numberAt(bytes, at + 2 * i, 2).toString(16));
  return new URL(`ftp://[${groups.join(":")}]`).host;
}

function ipHeader(type, ip) {
  if (type === 0x0800 && ip.length >= 20) {
    const later = (numberAt(ip, 6, 2) & 0x1fff) !== 0;
    return {protocol: ip[9], source: ip.slice(12, 16).join("."), destination: ip.slice(16, 20).join("."),
            payload: later ? [] : ip.slice(4 * (ip[0] & 15))};
  }
  if (type === 0x86dd && ip.length >= 40) {
    const hopByHop = ip[6] === 0 && ip.length >= 48;
    return {protocol: ip[hopByHop ? 40 : 6], source: ipv6At(ip, 8), destination: ipv6At(ip, 24),
            payload: ip.slice(hopByHop ? 48 + 8 * ip[41] : 40)};
  }
  return undefined;
}

function describeRoce(bth) {
  if (bth[0] === CNP_OPCODE) return `CNP, QP 0x${numberAt(bth, 5, 3).toString(16)}`;
  const [service, operation] = [ROCE_SERVICES[bth[0] >> 5], ROCE_OPERATIONS[bth[0] & 31]];
  const refuses = operation === "ACK" && (bth[12] & 0x60) !== 0;
  const opcode = service && operation ? `${service} ${refuses ? "NAK" : operation}` : `opcode 0x${hexOf(bth[0], 2)}`;
  return `${opcode}, QP 0x${numberAt(bth, 5, 3).toString(16)}, PSN ${numberAt(bth, 9, 3)}`;
}

function describePfc(body) {
  const named = [0, 1, 2, 3, 4, 5, 6, 7].filter(priority => body[1] >> priority & 1);
  return `PFC ${named.map(priority => `${numberAt(body, 2 + 2 * priority, 2) ? "pause" : "resume"} ${priority}`).join(", ")}`;
}

function describeFrame(hex) {
  const bytes = bytesOf(hex);
  const typeAt = numberAt(bytes, 12, 2) === 0x8100 ? 16 : 12;
  const type = numberAt(bytes, typeAt, 2);
  const ip = ipHeader(type, bytes.slice(typeAt + 2));
  if (type === 0x8808 && numberAt(bytes, typeAt + 2, 2) === 0x0101) return describePfc(bytes.slice(typeAt + 4));
  if (!ip) return type === 0x0806 ? "ARP" : `EtherType 0x${hexOf(type, 4)}`;

  const name = IP_PROTOCOLS[ip.protocol] ?? `IP protocol ${ip.protocol}`;
  if (!["TCP", "UDP"].includes(name) || ip.payload.length < 4) return `${name} ${ip.source} → ${ip.destination}`;
  const [from, to] = [numberAt(ip.payload, 0, 2), numberAt(ip.payload, 2, 2)];
  if (name === "UDP" && to === ROCE_PORT && ip.payload.length >= 20) {
    return `RoCE ${ip.source} → ${ip.destination} ${describeRoce(ip.payload.slice(8))}`;
  }
  return `${name} ${ip.source}:${from} → ${ip.destination}:${to}`;
}

function dumpFrame(hex) {
  return (hex.match(/.{1,32}/g) ?? []).map(bytesOf).map((row, i) => [
    hexOf(16 * i, 2),
    row.map(byte => hexOf(byte, 2)).join(" ").padEnd(47),
    row.map(byte => byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·").join(""),
  ].join("  ")).join("\n");
}

