#include "workflows/export.h"

#include "base/quoting.h"
#include "base/text.h"
#include "base/url.h"
#include "project/local_url.h"
#include "workflows/install_source.h"

namespace gpustack {
namespace {

using SourceKind = InstallSource::Kind;

std::string exported_path(const InstallSource& source, const ExportOptions& options) {
  const std::string path = source.path.lexically_relative(options.folder);
  return path.starts_with("../") ? path : "./" + path;
}

std::string export_heading(const Target& target) {
  return fmt::format("# Written by `gpustack export` for {}: {}, {}, CUDA {}, Python {}.\n", target.name,
                     target.hardware.name, target.platform.cpu, target.cuda.to_string(),
                     target.platform.python.to_string());
}

std::string pylock_source(const LockedPackage& package, const InstallSource& source,
                          const ExportOptions& options) {
  const std::string below =
      source.subdirectory.empty() ? "" : ", subdirectory = " + double_quoted(source.subdirectory);
  if (source.kind == SourceKind::folder) {
    return fmt::format("directory = {{ path = {}{} }}", double_quoted(exported_path(source, options)),
                       source.is_editable ? ", editable = true" : "");
  }
  if (!source.archive.empty()) {
    throw Error(
        fmt::format("a pylock.toml cannot name {} inside the repository {}", source.archive, source.url),
        {"export to requirements.txt, which uv installs it from"});
  }
  if (source.kind == SourceKind::git) {
    return fmt::format(R"(vcs = {{ type = "git", url = {}, commit-id = {}{} }})", double_quoted(source.url),
                       double_quoted(source.commit), below);
  }
  std::string file = source.kind == SourceKind::local_file
                         ? "path = " + double_quoted(exported_path(source, options))
                         : "url = " + double_quoted(source.url);
  if (package.size != 0) file += fmt::format(", size = {}", package.size);
  file += fmt::format(", hashes = {{ sha256 = {} }}", double_quoted(source.sha256));
  if (package.is_users_source()) return fmt::format("archive = {{ {}{} }}", file, below);
  file = fmt::format("{{ name = {}, {} }}", double_quoted(source.file_name), file);
  return package.is_index_sdist() ? "sdist = " + file : "wheels = [" + file + "]";
}

std::string pylock_entry(const LockedPackage& package, const InstallSource& source,
                         const ExportOptions& options) {
  // PEP 751 forbids a version for a source tree.
  const bool is_tree = source.kind == SourceKind::folder || source.kind == SourceKind::git;
  return fmt::format("\n[[packages]]\nname = {}\n{}{}\n", double_quoted(package.name),
                     is_tree ? "" : "version = " + double_quoted(package.version.to_string()) + "\n",
                     pylock_source(package, source, options));
}

/// In `name @ URL`, installers take the URL's end for the file's name.
bool needs_its_index(const InstallSource& source) {
  return source.kind == SourceKind::download && source.file_name != url_file_name(source.url);
}

std::string requirements_entry(const LockedPackage& package, const InstallSource& source,
                               const ExportOptions& options) {
  std::string line;
  if (source.kind == SourceKind::folder || source.kind == SourceKind::local_file) {
    line = exported_path(source, options);
    // A bare path cannot be quoted, and a URL cannot be relative.
    if (percent_encode(line, "/+") != line)
      line = (source.is_editable ? "" : package.name + " @ ") + file_url_of(source.path);
    if (source.is_editable) line = "-e " + line;
  } else if (needs_its_index(source)) {
    line = package.name + "==" + package.version.to_string();
  } else {
    const std::string url =
        source.kind == SourceKind::git ? "git+" + source.url + "@" + source.commit : source.url;
    line = package.name + " @ " + percent_encode(url, ":/?@!&'()*+,;=%[]");
    std::vector<std::string> fields;
    if (!source.subdirectory.empty())
      fields.push_back("subdirectory=" + percent_encode(source.subdirectory, "/"));
    if (!source.archive.empty()) fields.push_back("path=" + percent_encode(source.archive, "/"));
    if (source.uses_lfs) fields.emplace_back("lfs=true");
    if (!fields.empty()) line += '#' + join(fields, "&");
  }
  if (options.hashes && !source.sha256.empty())
    line += " \\\n    --hash=sha256:" + percent_encode(source.sha256);
  return fmt::format("# {}=={}\n{}\n", package.name, package.version.to_string(), line);
}

void warn_of_export_limits(const std::vector<const LockedPackage*>& packages,
                           const std::map<std::string, InstallSource>& sources, const ExportOptions& options,
                           Reporter& reporter) {
  std::vector<std::string> recipes;
  std::vector<std::string> unhashed;
  for (const LockedPackage* package : packages) {
    const InstallSource& source = sources.at(package->name);
    if (package->is_built_by_gpustack()) recipes.push_back(package->name);
    if (source.sha256.empty()) unhashed.push_back(package->name);
    if (package->is_users_source() && source.kind == SourceKind::folder && !source.is_direct_for_uv) {
      reporter.warning(
          fmt::format(
              "uv.lock does not say whether {} is an editable package, so it is exported as a plain one",
              package->name),
          {"run `gpustack lock`"});
    }
    if (options.format == ExportOptions::Format::requirements && needs_its_index(source)) {
      reporter.warning(
          fmt::format("the address of {} does not end in its name, so it is exported by its version",
                      source.file_name),
          {fmt::format("give the installer the index {}, or export pylock.toml", package->index)});
    }
  }
  if (!recipes.empty()) {
    reporter.warning(
        fmt::format("installing {} takes a wheel that gpustack has built", list_in_words(recipes)),
        {"run `gpustack build` on the installing machine first, or use `gpustack bundle`"});
  }
  if (options.format == ExportOptions::Format::requirements && options.hashes && !unhashed.empty()) {
    reporter.warning(fmt::format("there is no hash for {}, and pip wants one for every package or for none",
                                 list_in_words(unhashed)),
                     {"install with uv, or export with --no-hashes"});
  }
}

}  // namespace

std::string export_target(const Project& project, const LockedTarget& target, const ExportOptions& options,
                          Reporter& reporter) {
  std::vector<const LockedPackage*> packages = chosen_packages(project, target, options.sections);
  const std::map<std::string, InstallSource> sources = install_sources(project, target);
  std::vector<std::string> kept;
  for (const LockedPackage* package : packages) {
    if (package->is_of_base()) kept.push_back(package->name);
  }
  if (!kept.empty()) {
    reporter.note(fmt::format("{} {} left to the base", list_in_words(kept), kept.size() == 1 ? "is" : "are"),
                  {"install the export into an environment that sees the base's packages"});
  }
  std::erase_if(packages, [&](const LockedPackage* package) {
    return sources.at(package->name).kind == SourceKind::nothing;
  });
  warn_of_export_limits(packages, sources, options, reporter);

  const Platform& platform = target.target.platform;
  const bool is_pylock = options.format == ExportOptions::Format::pylock;
  std::string text = export_heading(target.target);
  if (is_pylock) {
    text += fmt::format(
        "lock-version = \"1.0\"\ncreated-by = \"gpustack\"\nrequires-python = \"=={}.*\"\nenvironments = "
        "{}\n",
        platform.python_version().to_string(), toml_strings({platform.marker().to_string()}));
    if (packages.empty()) text += "packages = []\n";
  } else {
    text += "# Install it with --no-deps: it is complete, and GPU builds may stand in for CPU packages.\n";
  }
  for (const LockedPackage* package : packages) {
    text += (is_pylock ? pylock_entry : requirements_entry)(*package, sources.at(package->name), options);
  }
  return text;
}

}  // namespace gpustack
