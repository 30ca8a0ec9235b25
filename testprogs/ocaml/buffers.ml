(* Holds its bigarrays for a while, with little in the heap; later it holds more, but only there. *)
open Bigarray

let held = ref []
let views = ref []
let list = ref []
let[@inline never] make () = Sys.opaque_identity (Array1.create float64 c_layout 12_500) (* make *)
let churn () = for i = 1 to 500_000 do ignore (Sys.opaque_identity (ref i)) done

let () =
  for _ = 1 to 600 do held := make () :: !held done;
  (let whole = make () in
   views := [ Array1.sub whole 0 10; Array1.sub whole 10 10 ]);
  churn ();
  held := [];
  views := [];
  Gc.full_major ();
  list := List.init 100_000 Fun.id;
  churn ()
