// The built-in library: what a model can use of `std` and `manykind`. The front end reads this text; rustc never does.
// A body is a template, checked for each type that it is used with. A fault in it is reported at the call.
// `#[internal]` hides a trait's item from models. Mutability and moves are not checked here.
// Items at the top are visible throughout the library, and to a model only through the modules below.

mod prelude {
    pub use {Option::None, Option::Some, Result::Err, Result::Ok};
    pub use {AsMut, AsRef, Clone, Copy, Default, Eq, From, Into, Ord, PartialEq, PartialOrd, Send, Sized, Sync, TryFrom, TryInto};
    pub use {DoubleEndedIterator, ExactSizeIterator, Extend, Fn, FnMut, FnOnce, FromIterator, IntoIterator, Iterator};
    pub use {Option, Result, Vec, drop};
    pub use {manykind, std, std as core};
}

pub mod manykind {
    pub mod prelude {
        pub use {Bins, Edge, Flow, Max, Min, Place, Site, Sum, tabulate};
    }
}

pub mod std {
    pub mod clone { pub use Clone; }
    pub mod convert { pub use {AsMut, AsRef, From, Into, TryFrom, TryInto}; pub const fn identity<T>(value: T) -> T { value } }
    pub mod default { pub use Default; }
    pub mod fmt { pub use {Debug, Display}; }
    pub mod hash { pub use Hash; }
    pub mod marker { pub use {Copy, PhantomData, Send, Sized, Sync}; }
    pub mod num { pub use {FpCategory, TryFromIntError, Wrapping}; }
    pub mod option { pub use Option; }
    pub mod result { pub use Result; }
    pub mod vec { pub use Vec; pub type IntoIter<T> = Items<Vec<T>>; }
    pub use {array, iter, slice};

    pub mod cmp {
        pub use {Eq, Ord, Ordering, PartialEq, PartialOrd, Reverse};
        pub fn min_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T { if compare(&a, &b).is_le() { a } else { b } }
        pub fn max_by<T, F: FnOnce(&T, &T) -> Ordering>(a: T, b: T, compare: F) -> T { if compare(&a, &b).is_gt() { a } else { b } }
        pub fn min_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, key: F) -> T { if key(&a) <= key(&b) { a } else { b } }
        pub fn max_by_key<T, F: FnMut(&T) -> K, K: Ord>(a: T, b: T, key: F) -> T { if key(&a) > key(&b) { a } else { b } }
        pub fn min<T: Ord>(a: T, b: T) -> T { a.min(b) }
        pub fn max<T: Ord>(a: T, b: T) -> T { a.max(b) }
    }

    pub mod mem {
        pub use drop;
        #[derive(Debug, Hash)]
        pub struct Discriminant<T>(u8, PhantomData<T>);
        impl<T> Clone for Discriminant<T> {}
        impl<T> Copy for Discriminant<T> {}
        impl<T> PartialEq for Discriminant<T> { fn eq(&self, other: &Self) -> bool { self.0 == other.0 } }
        impl<T> Eq for Discriminant<T> {}
        pub const fn discriminant<T>(value: &T) -> Discriminant<T> { Discriminant(variant_of(value), PhantomData) }
        pub const fn replace<T>(place: &mut T, value: T) -> T { let old = *place; *place = value; old }
        pub const fn swap<T>(a: &mut T, b: &mut T) { *a = replace(b, *a); }
        pub fn take<T: Default>(place: &mut T) -> T { replace(place, T::default()) }
    }

    pub mod ops {
        pub use {ControlFlow, Fn, FnMut, FnOnce, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};
        pub trait Add<Rhs = Self> { type Output; fn add(self, rhs: Rhs) -> Self::Output; }
        pub trait Sub<Rhs = Self> { type Output; fn sub(self, rhs: Rhs) -> Self::Output; }
        pub trait Mul<Rhs = Self> { type Output; fn mul(self, rhs: Rhs) -> Self::Output; }
        pub trait Div<Rhs = Self> { type Output; fn div(self, rhs: Rhs) -> Self::Output; }
        pub trait Rem<Rhs = Self> { type Output; fn rem(self, rhs: Rhs) -> Self::Output; }
        pub trait BitAnd<Rhs = Self> { type Output; fn bitand(self, rhs: Rhs) -> Self::Output; }
        pub trait BitOr<Rhs = Self> { type Output; fn bitor(self, rhs: Rhs) -> Self::Output; }
        pub trait BitXor<Rhs = Self> { type Output; fn bitxor(self, rhs: Rhs) -> Self::Output; }
        pub trait Shl<Rhs = Self> { type Output; fn shl(self, rhs: Rhs) -> Self::Output; }
        pub trait Shr<Rhs = Self> { type Output; fn shr(self, rhs: Rhs) -> Self::Output; }
        pub trait Neg { type Output; fn neg(self) -> Self::Output; }
        pub trait Not { type Output; fn not(self) -> Self::Output; }
        pub trait AddAssign<Rhs = Self> { fn add_assign(&mut self, rhs: Rhs); }
        pub trait SubAssign<Rhs = Self> { fn sub_assign(&mut self, rhs: Rhs); }
        pub trait MulAssign<Rhs = Self> { fn mul_assign(&mut self, rhs: Rhs); }
        pub trait DivAssign<Rhs = Self> { fn div_assign(&mut self, rhs: Rhs); }
        pub trait RemAssign<Rhs = Self> { fn rem_assign(&mut self, rhs: Rhs); }
        pub trait BitAndAssign<Rhs = Self> { fn bitand_assign(&mut self, rhs: Rhs); }
        pub trait BitOrAssign<Rhs = Self> { fn bitor_assign(&mut self, rhs: Rhs); }
        pub trait BitXorAssign<Rhs = Self> { fn bitxor_assign(&mut self, rhs: Rhs); }
        pub trait ShlAssign<Rhs = Self> { fn shl_assign(&mut self, rhs: Rhs); }
        pub trait ShrAssign<Rhs = Self> { fn shr_assign(&mut self, rhs: Rhs); }
        pub trait Index<Idx> { type Output; fn index(&self, index: Idx) -> &Self::Output; }
        pub trait IndexMut<Idx>: Index<Idx> { fn index_mut(&mut self, index: Idx) -> &mut Self::Output; }
        pub trait Deref { type Target; fn deref(&self) -> &Self::Target; }
        pub trait DerefMut: Deref { fn deref_mut(&mut self) -> &mut Self::Target; }
    }

    // A name that these modules lack is looked for in the type of the same name.
    pub mod i8 {}
    pub mod i16 {}
    pub mod i32 {}
    pub mod i64 {}
    pub mod u8 {}
    pub mod u16 {}
    pub mod u32 {}
    pub mod u64 {}
    pub mod usize {}
    pub mod f32 { pub use single_constants as consts; }
    pub mod f64 { pub use double_constants as consts; }
}

// The checker knows which types have these.
trait Number {}
trait Float {}
trait Integer {}
trait Signed {}
trait Unsigned {}
pub trait Sized {}
pub trait Send {}
pub trait Sync {}
pub trait Debug {}
pub trait Display {}
pub trait Hash {}
pub trait Copy: Clone {}
pub trait Eq: PartialEq {}

pub trait FnOnce<Args> { type Output; #[internal] fn call(&self, args: Args) -> Self::Output; }
pub trait FnMut<Args>: FnOnce<Args> {}
pub trait Fn<Args>: FnMut<Args> {}

// These let the library write each method of numbers once.
trait Widths { type Unsigned; type Signed; type Bytes; }
type UnsignedOf<T> = <T as Widths>::Unsigned;
type SignedOf<T> = <T as Widths>::Signed;
type BytesOf<T> = <T as Widths>::Bytes;
impl Widths for u8 { type Unsigned = u8; type Signed = i8; type Bytes = [u8; 1]; }
impl Widths for u16 { type Unsigned = u16; type Signed = i16; type Bytes = [u8; 2]; }
impl Widths for u32 { type Unsigned = u32; type Signed = i32; type Bytes = [u8; 4]; }
impl Widths for u64 { type Unsigned = u64; type Signed = i64; type Bytes = [u8; 8]; }
impl Widths for usize { type Unsigned = usize; type Signed = isize; type Bytes = [u8; 8]; }
impl Widths for i8 { type Unsigned = u8; type Signed = i8; type Bytes = [u8; 1]; }
impl Widths for i16 { type Unsigned = u16; type Signed = i16; type Bytes = [u8; 2]; }
impl Widths for i32 { type Unsigned = u32; type Signed = i32; type Bytes = [u8; 4]; }
impl Widths for i64 { type Unsigned = u64; type Signed = i64; type Bytes = [u8; 8]; }
impl Widths for isize { type Unsigned = usize; type Signed = isize; type Bytes = [u8; 8]; }
impl Widths for f32 { type Unsigned = u32; type Signed = i32; type Bytes = [u8; 4]; }
impl Widths for f64 { type Unsigned = u64; type Signed = i64; type Bytes = [u8; 8]; }

pub fn drop<T>(_: T) {}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhantomData<T>;

pub trait Clone: Sized { fn clone(&self) -> Self { *self } }
pub trait Default: Sized { fn default() -> Self; }
pub trait From<T>: Sized { fn from(value: T) -> Self; }
pub trait Into<T>: Sized { fn into(self) -> T { T::from(self) } }

pub trait PartialEq<Rhs = Self> {
    fn eq(&self, other: &Rhs) -> bool;
    fn ne(&self, other: &Rhs) -> bool { !(*self == *other) }
}

pub trait PartialOrd<Rhs = Self>: PartialEq<Rhs> {
    fn lt(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Ordering::Less)) }
    fn le(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Ordering::Less | Ordering::Equal)) }
    fn gt(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Ordering::Greater)) }
    fn ge(&self, other: &Rhs) -> bool { matches!(Self::partial_cmp(self, other), Some(Ordering::Greater | Ordering::Equal)) }
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering> {
        if *self <= *other { Some(if *self < *other { Ordering::Less } else { Ordering::Equal }) }
        else if *self > *other { Some(Ordering::Greater) }
        else { None }
    }
}

pub trait Ord: Eq + PartialOrd {
    fn cmp(&self, other: &Self) -> Ordering {
        if *self <= *other { if *self < *other { Ordering::Less } else { Ordering::Equal } } else { Ordering::Greater }
    }
    fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "`clamp` was given min > max");
        Ord::min(Ord::max(self, min), max)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ordering { Less = -1, Equal, Greater }

impl Ordering {
    pub const fn is_eq(self) -> bool { self == Self::Equal }
    pub const fn is_ne(self) -> bool { self != Self::Equal }
    pub const fn is_lt(self) -> bool { self == Self::Less }
    pub const fn is_le(self) -> bool { self != Self::Greater }
    pub const fn is_gt(self) -> bool { self == Self::Greater }
    pub const fn is_ge(self) -> bool { self != Self::Less }
    pub const fn then(self, other: Self) -> Self { if self.is_eq() { other } else { self } }
    pub fn then_with<F: FnOnce() -> Self>(self, other: F) -> Self { if self.is_eq() { other() } else { self } }
    pub const fn reverse(self) -> Self {
        match self { Self::Less => Self::Greater, Self::Equal => Self::Equal, Self::Greater => Self::Less }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reverse<T>(pub T);

impl<T: PartialOrd> PartialOrd for Reverse<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { T::partial_cmp(&other.0, &self.0) }
}
impl<T: Ord> Ord for Reverse<T> { fn cmp(&self, other: &Self) -> Ordering { T::cmp(&other.0, &self.0) } }

impl bool {
    pub fn then<T, F: FnOnce() -> T>(self, value: F) -> Option<T> { if self { Some(value()) } else { None } }
    pub fn then_some<T>(self, value: T) -> Option<T> { if self { Some(value) } else { None } }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Edge { #[default] Clamp, Wrap }

pub struct Place<const D: usize>;

impl<const D: usize> Place<D> {
    #[intrinsic] pub fn label(&self) -> u32 {}
    #[intrinsic] pub fn label_at(&self, index: usize) -> u32 {}
    #[intrinsic] pub fn has_map(&self) -> bool {}
    #[intrinsic] pub fn pos(&self) -> [i32; D] {}
    #[intrinsic] pub fn shape(&self) -> [i32; D] {}
    #[intrinsic] pub fn index(&self) -> usize {}
    #[intrinsic] pub fn random(&self, stream: u32) -> f32 {}
    pub fn uniform<T: Float>(&self) -> T { draw_uniform() }
    pub fn normal<T: Float>(&self) -> T { draw_normal() }
}

pub struct Site<E, S, const D: usize>;

impl<E, S, const D: usize> Site<E, S, D> {
    #[intrinsic] pub fn pos(&self) -> [i32; D] {}
    #[intrinsic] pub fn shape(&self) -> [i32; D] {}
    #[intrinsic] pub fn index(&self) -> usize {}
    #[intrinsic] pub fn random(&self, stream: u32) -> f32 {}
    pub fn uniform<T: Float>(&self) -> T { draw_uniform() }
    pub fn normal<T: Float>(&self) -> T { draw_normal() }
    #[intrinsic] pub fn step(&self) -> u64 {}
    #[intrinsic] pub fn near(&self, offset: [i32; D]) -> &S {}
    #[intrinsic] pub fn near_kind(&self, offset: [i32; D]) -> &E {}
    #[intrinsic] pub fn inside(&self, offset: [i32; D]) -> bool {}
    #[intrinsic] pub fn element(&self, index: usize) -> &S {}
}

#[intrinsic] pub fn tabulate<T: Float>(x: T, range: Range<T>, spacing: T) -> T {}

#[intrinsic] const fn variant_of<T>(value: &T) -> u8 {}
#[intrinsic] fn bits_of<T>() -> u32 {}
#[intrinsic] fn bitcast<From, To>(value: From) -> To {}
#[intrinsic] fn ones_in<T>(value: T) -> T {}
#[intrinsic] fn zeros_above<T>(value: T) -> T {}
