mod assay {
    use std::io::{Read, Write};
    use std::os::unix::io::FromRawFd;

    pub type Words = std::vec::IntoIter<String>;
    pub trait Get { fn get(words: &mut Words) -> Self; }
    pub trait Put { fn put(&self) -> String; }

    macro_rules! numbers { ($($kind:ty)*) => { $(
        impl Get for $kind { fn get(words: &mut Words) -> Self { words.next().unwrap().parse().unwrap() } }
        impl Put for $kind {
            fn put(&self) -> String { if (*self as f64).is_finite() { format!("{self:?}") } else { format!("\"{self}\"") } }
        }
    )* } }
    numbers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);

    impl Get for bool { fn get(words: &mut Words) -> Self { u8::get(words) != 0 } }
    impl Get for char { fn get(words: &mut Words) -> Self { String::get(words).chars().next().unwrap() } }
    impl Get for String { fn get(words: &mut Words) -> Self { String::from_utf8(Get::get(words)).unwrap() } }
    impl<T: Get> Get for Vec<T> {
        fn get(words: &mut Words) -> Self { (0..usize::get(words)).map(|_| T::get(words)).collect() }
    }

    impl Put for bool { fn put(&self) -> String { self.to_string() } }
    impl Put for char { fn put(&self) -> String { self.to_string().put() } }
    impl Put for String { fn put(&self) -> String { self.as_str().put() } }
    impl Put for &str {
        fn put(&self) -> String {
            let units: String = self.encode_utf16().map(|unit| match unit {
                32..=126 if unit != 34 && unit != 92 => (unit as u8 as char).to_string(),
                _ => format!("\\u{unit:04x}"),
            }).collect();
            format!("\"{units}\"")
        }
    }
    impl<T: Put> Put for Vec<T> {
        fn put(&self) -> String { format!("[{}]", self.iter().map(T::put).collect::<Vec<_>>().join(",")) }
    }
    impl<T: Put> Put for Option<T> { fn put(&self) -> String { self.as_ref().map_or("null".into(), T::put) } }
    impl<A: Put, B: Put> Put for (A, B) { fn put(&self) -> String { format!("[{},{}]", self.0.put(), self.1.put()) } }

    pub fn words() -> Words {
        let mut input = String::new();
        std::io::stdin().read_to_string(&mut input).unwrap();
        input.split_whitespace().skip(1).map(String::from).collect::<Vec<_>>().into_iter()
    }

    pub fn finish(kind: &str, value: impl Put) {
        let reply = format!("{{\"{kind}\":{}}}", value.put());
        unsafe { std::fs::File::from_raw_fd(3) }.write_all(reply.as_bytes()).unwrap();
    }
}
