// A word count that speaks the Pipes protocol, with the habits of Hadoop's library: it exits 1 on
// success, pings, flushes rarely, and ends by waiting for its ping thread.
//
// Job properties choose its parts: child.combiner, child.partition, child.reader, child.writer
// (the file's name; % is the partition), child.echo and child.fault. The variables CHILD_NAP_MS
// and CHILD_PASSWORD shorten the wait and spoil the password.
#include <arpa/inet.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>

using std::string;
using Clock = std::chrono::steady_clock;

enum Down { START, JOB_CONF, TYPES, RUN_MAP, ITEM, RUN_REDUCE, KEY, VALUE, CLOSE, ABORT, AUTH };
enum Up { OUTPUT = 50, PARTITIONED, STATUS, PROGRESS, DONE, REGISTER, INCREMENT, ANSWER };

static FILE *in, *out;
static std::map<string, string> conf;
static std::atomic<bool> finished;

static void require(bool holds, const string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

static string option(const string& name) { return conf["child." + name]; }

static int get_byte() {
  int byte = getc(in);
  require(byte != EOF, "end of file");
  return byte;
}

static long get_number() {
  int first = static_cast<signed char>(get_byte());
  if (first >= -112) return first;
  long number = 0;
  for (int left = -112 - first; left; left--) number = number << 8 | get_byte();
  return number;
}

static string get_string() {
  string text(get_number(), 0);
  require(fread(text.data(), 1, text.size(), in) == text.size(), "end of file");
  return text;
}

static void put(long number) {
  int width = 0;
  while (number > 127 && width < 8 && number >> 8 * width) width++;
  putc(width ? -112 - width : number, out);
  while (width--) putc(number >> 8 * width, out);
}

static void put(const string& text) {
  put(text.size());
  fwrite(text.data(), 1, text.size(), out);
}

template <class... Fields>
static void tell(Up code, const Fields&... fields) {
  put(code);
  (put(fields), ...);
}

static void progress() {
  static Clock::time_point next;
  if (Clock::now() < next) return;
  next = Clock::now() + std::chrono::seconds(1);
  tell(STATUS, string("counting"));
  tell(PROGRESS, 0, 0, 0, 0);
  fflush(out);
}

static int call_parent() {
  const char* port = getenv("mapreduce.pipes.command.port");
  require(port, "Illegal text protocol command ");
  sockaddr_in address{AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}, {}};
  int line = socket(AF_INET, SOCK_STREAM, 0);
  require(!connect(line, reinterpret_cast<sockaddr*>(&address), sizeof address), "no parent");
  return line;
}

static void ping() {
  const char* nap = getenv("CHILD_NAP_MS");
  do {
    std::this_thread::sleep_for(std::chrono::milliseconds(nap ? atoi(nap) : 5000));
    close(call_parent());
  } while (!finished);
}

static string sign(const string& password, const string& text) {
  unsigned char digest[20], base64[29];
  auto bytes = reinterpret_cast<const unsigned char*>(text.data());
  HMAC(EVP_sha1(), password.data(), password.size(), bytes, text.size(), digest, nullptr);
  return string(base64, base64 + EVP_EncodeBlock(base64, digest, sizeof digest));
}

static void authenticate() {
  std::ifstream file(getenv("hadoop.pipes.shared.secret.location"));
  string password(std::istreambuf_iterator<char>(file), {});
  if (const char* other = getenv("CHILD_PASSWORD")) password = other;
  require(get_number() == AUTH, "not authenticated");
  string digest = get_string();
  if (digest != sign(password, get_string())) {
    fputs("Server failed to authenticate. Exiting\n", stderr);
    _exit(255);
  }
  tell(ANSWER, sign(password, digest));
  fflush(out);
}

static void check_part(const string& part, bool own, bool piped) {
  require(own != piped, part + (piped ? " defined when not needed." : " not defined"));
}

static void misbehave() {
  string fault = option("fault");
  if (fault == "throw") require(false, "no such word");
  if (fault == "crash") abort();
  if (fault == "garbage") put(99);
  if (fault == "counter") tell(INCREMENT, 7, 1);
  if (fault == "hang") {
    std::ofstream(option("pidfile")) << getpid() << std::endl;
    pause();
  }
  // Each task notes when it began and ceased to compute.
  if (fault == "spin") {
    std::ofstream(option("diary"), std::ios::app) << "(";
    for (auto end = Clock::now() + std::chrono::milliseconds(600); Clock::now() < end;) continue;
    std::ofstream(option("diary"), std::ios::app) << ")";
  }
}

static void run_map() {
  string split = get_string();
  bool shuffled = get_number() > 0, own_reader = !option("reader").empty();
  check_part("RecordReader", own_reader, get_number());
  tell(REGISTER, 0, string("WORDCOUNT"), string("INPUT_WORDS"));
  bool combines = shuffled && !option("combiner").empty(), echoes = !option("echo").empty();
  string partition = shuffled ? option("partition") : "";
  std::map<string, long> held;
  auto emit = [&](const string& key, const string& value) {
    partition.empty() ? tell(OUTPUT, key, value) : tell(PARTITIONED, stol(partition), key, value);
  };
  auto map = [&](const string& key, const string& line) {
    progress();
    if (echoes) return emit(key, line);
    std::istringstream words(line);
    long count = 0;
    for (string word; getline(words, word, ' '); count++) {
      combines ? void(held[word]++) : emit(word, "1");
    }
    tell(INCREMENT, 0, count);
  };
  if (own_reader) {  // like Hadoop's example, it ignores the split's range
    size_t skip = static_cast<signed char>(split[0]) < 0 ? 2 : 1;
    std::ifstream file(split.substr(skip, split.size() - skip - 16));
    require(file.is_open(), "failed to open the split");
    for (string line; getline(file, line);) map("", line);
  } else {
    require(get_number() == TYPES && !get_string().empty() && !get_string().empty(), "no types");
    while (get_number() == ITEM) {
      string key = get_string();
      map(key, get_string());
    }
  }
  misbehave();
  for (auto& [word, count] : held) emit(word, std::to_string(count));
}

static void run_reduce() {
  get_number();
  string name = option("writer");
  std::ofstream file;
  if (!name.empty()) {
    name.replace(name.find('%'), 1, conf.at("mapreduce.task.partition"));
    string folder = conf.at("mapreduce.task.output.dir");
    require(folder.find("file:") == 0, "no scheme");
    file.open(folder.substr(5) + "/" + name);
  }
  check_part("RecordWriter", !name.empty(), get_number());
  tell(REGISTER, 0, string("WORDCOUNT"), string("OUTPUT_WORDS"));
  bool echoes = !option("echo").empty();
  for (long code = get_number(); code == KEY;) {
    progress();
    string key = get_string(), joined;
    long sum = 0;
    while ((code = get_number()) == VALUE) {
      echoes ? void(joined += get_string()) : void(sum += stol(get_string()));
    }
    string value = echoes ? joined : std::to_string(sum);
    name.empty() ? tell(OUTPUT, key, value) : void(file << key << " -> " << value << "\n");
    tell(INCREMENT, 0, 1);
  }
}

static bool run_task() try {
  int line = call_parent();
  static char buffer[128 << 10];
  in = fdopen(line, "r"), out = fdopen(line, "w");
  setvbuf(out, buffer, _IOFBF, sizeof buffer);
  auto pings = new std::thread(ping);  // never destroyed: it may outlive a failed task
  authenticate();
  require(get_number() == START && get_number() == 0 && get_number() == JOB_CONF, "bad opening");
  for (long left = get_number(); left; left -= 2) {
    string name = get_string();
    conf[name] = get_string();
  }
  std::istringstream needed(option("needs"));
  for (string name; needed >> name;) require(conf.count(name), "Key " + name + " not found");
  get_number() == RUN_MAP ? run_map() : run_reduce();
  tell(DONE);
  finished = true;
  pings->join();
  return fflush(out) == 0;
} catch (const std::exception& error) {
  fprintf(stderr, "Hadoop Pipes Exception: %s\n", error.what());
  return false;
}

int main() { return run_task(); }
