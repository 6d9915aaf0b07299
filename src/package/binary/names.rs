//! What the names of libraries and symbols tell.

const TORCH_LIBRARIES: &str = "c10 c10_cuda c10_hip c10_xpu torch torch_cpu torch_cuda \
                               torch_cuda_cpp torch_cuda_cu torch_hip torch_python torch_xpu";

/// How the names of the CUDA Toolkit's, cuDNN's and NCCL's libraries begin.
const CUDA_LIBRARIES: &str = "cublas cudart cudnn cufft cufile cupti curand cusolver cusparse \
                              cutensor nccl npp nvjitlink nvjpeg nvrtc nvshmem nvtoolsext";

/// `at`, `c10`, `c10d`, `torch` and `caffe2` as a C++ compiler spells them, and pybind11's
/// conversions of their types, which torch defines too.
const TORCH_NAMESPACES: [&[u8]; 7] = [
    b"2at",
    b"3c10",
    b"4c10d",
    b"5torch",
    b"6caffe2",
    b"8pybind116detail11type_casterIN2at",
    b"8pybind116detail11type_casterIN3c10",
];

pub fn filename(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `torch_cpu` for `libtorch_cpu.so.1`, `@rpath/libtorch_cpu.dylib` and `TORCH_CPU.dll`.
pub fn stem(path: &str) -> String {
    let name = filename(path).to_ascii_lowercase();
    let name = name.strip_prefix("lib").unwrap_or(&name);
    name.split('.').next().unwrap_or(name).to_owned()
}

/// Whether a file is named like a shared library or an extension module.
pub fn is_library(path: &str) -> bool {
    let name = filename(path).to_ascii_lowercase();
    let unnumbered = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    let has_ending = [".pyd", ".dll", ".dylib"]
        .iter()
        .any(|ending| name.ends_with(ending));
    // A Mac leaves `._NAME` beside a file, and keeps debugging data in a folder of its own.
    (has_ending || unnumbered.ends_with(".so"))
        && !name.starts_with("._")
        && !path.contains(".dSYM/")
}

pub fn is_torch_library(name: &str) -> bool {
    let stem = stem(name);
    TORCH_LIBRARIES.split(' ').any(|library| library == stem)
}

pub fn is_cuda_library(name: &str) -> bool {
    let stem = stem(name);
    CUDA_LIBRARIES
        .split(' ')
        .any(|start| stem.starts_with(start))
}

/// For Linux and macOS.
pub fn is_torch_symbol(name: &[u8]) -> bool {
    let Some(mangled) = name.strip_prefix(b"_Z") else {
        // The C interface, which extensions use in order to outlast one release.
        return name.starts_with(b"aoti_torch_") || name.starts_with(b"torch_");
    };
    // Capitals say what sort of thing it is, such as a method or a virtual table.
    let capitals = mangled
        .iter()
        .take_while(|c| c.is_ascii_uppercase())
        .count();
    let (sort, rest) = mangled.split_at(capitals);
    sort.contains(&b'N')
        && TORCH_NAMESPACES
            .iter()
            .any(|namespace| rest.starts_with(namespace))
}

/// A name from a package, as text that is safe on a terminal and in README.txt.
pub fn printable(name: &[u8]) -> String {
    let safe = |byte: &u8| match byte {
        b' '..=b'~' => char::from(*byte),
        _ => '?',
    };
    name.iter().map(safe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_torchs_symbols_from_others() {
        for (name, expected) in [
            ("_ZN3c104cuda9SetDeviceEi", true),
            ("_ZNK2at10TensorBase4nameEv", true),
            ("_ZTVN5torch8autograd4NodeE", true),
            ("aoti_torch_get_dim", true),
            ("_ZN11torchvision3opsEv", false),
            ("_ZNSt6vectorIN2at6TensorEE5clearEv", false),
            ("_Z2atv", false),
        ] {
            assert_eq!(is_torch_symbol(name.as_bytes()), expected, "{name}");
        }
    }

    #[test]
    fn tells_libraries_by_name() {
        for (path, expected) in [
            ("a/_C.cpython-311-x86_64-linux-gnu.so", true),
            ("a/libcudart.so.11.0", true),
            ("a/MSVCP140.DLL", true),
            ("a/._libx.dylib", false),
            ("a/x.so.dSYM/Contents/Resources/DWARF/x.so", false),
            ("a/libx.so.sig", false),
            ("a.so/readme", false),
        ] {
            assert_eq!(is_library(path), expected, "{path}");
        }
    }
}
