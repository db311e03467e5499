//! One named test for each instruction set. The crate's unit tests include this file too.

/// For each `fn(InstructionSet)`, a module of the same name with a test for each instruction set.
///
/// build.rs says which sets this processor has, and the others' tests are ignored. One that is run all the same fails.
macro_rules! test_each_isa {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            fn run(name: &str) {
                let set = super::InstructionSet::available().into_iter().find(|set| set.name() == name);
                super::$test(set.unwrap_or_else(|| panic!("this processor has no {name}")));
            }

            #[test]
            #[cfg_attr(not(host_has_avx512), ignore = "this processor has no AVX-512 VNNI")]
            fn isa_avx512() {
                run("AVX-512 VNNI");
            }

            #[test]
            #[cfg_attr(not(host_has_avx2), ignore = "this processor has no AVX2")]
            fn isa_avx2() {
                run("AVX2");
            }

            #[test]
            fn isa_portable() {
                run("portable");
            }
        }
    )*};
}
pub(crate) use test_each_isa;
