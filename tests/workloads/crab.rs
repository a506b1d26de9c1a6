// crab: spins for ever in a method.
mod shore {
    pub struct Crab(pub u64);

    impl Crab {
        #[inline(never)]
        pub fn walk(&mut self) {
            loop {
                unsafe { std::ptr::write_volatile(&mut self.0, 1) }
            }
        }
    }
}

fn main() {
    println!("ready");
    shore::Crab(0).walk();
}
