// Carries out one step of a build plan: a program to run, or a download, an unpacking, a copy or an edit
// that gpustack does itself.

#include "recipes/build/actions.h"

#include <csignal>

#include "base/quoting.h"
#include "base/text.h"
#include "system/archive.h"
#include "system/files.h"
#include "system/sha256.h"
#include "system/source_folder.h"

namespace gpustack {
namespace {

void link_neighbours(fs::path from, fs::path to, int levels) {
  for (; levels > 0; --levels) {
    from = from.parent_path();
    to = to.parent_path();
    for (const fs::path& neighbour : fs::directory_iterator(from)) {
      // Git would take the copy for the repository's working tree, and may write that down.
      if (neighbour.filename() != ".git" && !exists(symlink_status(to / neighbour.filename())))
        create_symlink(neighbour, to / neighbour.filename());
    }
  }
}

struct StepPerformer {
  HttpClient& http;
  BuildLog& log;

  int operator()(Process process) const {
    process.on_output = [this](std::string_view output) { log.write(output); };
    const ProcessResult result = run_process(process);
    if (result.signal == SIGKILL) log.write("\nKilled\n");
    log.finish_step();
    return result.status;
  }

  int operator()(const DownloadAction& download) const {
    http.download(download.url, download.to, download.sha256);
    return 0;
  }

  int operator()(const UnpackAction& unpack) const {
    const std::string archive = unpack.archive.string();
    if (!exists(unpack.archive)) throw Error(fmt::format("the source {} does not exist", archive));
    if (!unpack.sha256.empty() && sha256_of_file(unpack.archive) != unpack.sha256) {
      throw Error(fmt::format("the SHA-256 of {} is {}, and the lock has {}", archive,
                              sha256_of_file(unpack.archive), unpack.sha256));
    }
    const fs::path staging = unpack.to.string() + ".unpacking";
    remove_all(staging);
    remove_all(unpack.to);
    rename(unpack_source_tree(unpack.archive, staging), unpack.to);
    remove_all(staging);
    return 0;
  }

  int operator()(const CopyAction& action) const {
    remove_all(action.to);
    create_directories(action.to);
    for (const fs::path& file : source_folder_files(action.from)) {
      create_directories((action.to / file).parent_path());
      // A link to a file may point out of the folder, so its content is copied.
      if (is_regular_file(action.from / file)) {
        copy_file(action.from / file, action.to / file);
      } else {
        copy_symlink(action.from / file, action.to / file);
      }
    }
    link_neighbours(canonical(action.from), action.to, action.levels_around);
    return 0;
  }

  int operator()(const WriteAction& action) const {
    write_file(action.to, action.content);
    return 0;
  }

  int operator()(const EditAction& action) const {
    // Starting from a copy of the original makes it safe to do again.
    const fs::path originals = action.source.string() + ".gpu-stack-original";
    std::map<std::string, std::string> texts;
    for (const SourceEdit& edit : action.edits) {
      if (!exists(originals / edit.file) && exists(action.source / edit.file)) {
        write_file(originals / edit.file, read_file(action.source / edit.file));
      }
      std::string& text =
          texts.try_emplace(edit.file, read_file_if_present(originals / edit.file).value_or(""))
              .first->second;
      if (text.find(edit.find) == std::string::npos && !edit.is_optional) {
        const bool has_file = exists(originals / edit.file);
        throw Error(fmt::format("the recipe's edit no longer applies: {}",
                                has_file ? fmt::format("{} has no {}", edit.file, double_quoted(edit.find))
                                         : "the source has no " + edit.file),
                    {"pin an older release, or correct the recipe in gpu-stack-recipes/"});
      }
      text = replace_all(text, edit.find, edit.replace);
    }
    for (const auto& [file, text] : texts) {
      if (exists(originals / file)) write_file(action.source / file, text);
    }
    return 0;
  }

  int operator()(const LinkAction& link) const {
    const auto make = [](const fs::path& target, const fs::path& name) {
      if (!exists(symlink_status(name))) create_symlink(target, name);
    };
    // Some wheels have only headers.
    if (!exists(link.root / "lib")) return 0;
    make("lib", link.root / "lib64");
    const std::vector<fs::directory_entry> files(fs::directory_iterator(link.root / "lib"), {});
    for (const auto& file : files) {
      const std::string name = file.path().filename().string();
      const std::size_t version = name.find(".so.");
      if (version != std::string::npos) make(name, link.root / "lib" / (name.substr(0, version) + ".so"));
    }
    return 0;
  }
};

}  // namespace

int perform_step(const BuildStep& step, HttpClient& http, BuildLog& log) {
  return std::visit(StepPerformer{http, log}, step.action);
}

Error step_failure(const std::string& what, int status, const BuildLog& log) {
  std::string message = fmt::format("{} failed with exit status {}", what, status);
  for (const std::string& line : log.telling_lines()) message += "\n  | " + line;
  return Error(message, log.advice());
}

}  // namespace gpustack
